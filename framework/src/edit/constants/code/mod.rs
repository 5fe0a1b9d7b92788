//! The numbers of a program in any language. It is read by its brackets and punctuation, which languages mostly share.

mod brackets;
mod clauses;
mod syntax;
mod tokens;
mod tree;
mod walk;

use std::ops::Range;

use self::syntax::Syntax;
use self::tokens::Token;
use super::marker::Markers;
use super::site::{Lines, Site};

pub struct Source<'a> {
    syntax: Syntax,
    tokens: Vec<Token<'a>>,
    /// Where the words of each comment are.
    pub comments: Vec<Range<usize>>,
}

impl<'a> Source<'a> {
    pub fn read(path: &str, content: &'a str, lines: &Lines) -> Self {
        let syntax = Syntax::of(path);
        let (tokens, comments) = tokens::read(content, &syntax, lines);
        Self { syntax, tokens, comments }
    }

    /// Its numbers, in order.
    pub fn sites(&self, markers: &'a Markers) -> Vec<Site<'a>> {
        let mut sites = walk::sites(&tree::grow(&self.tokens, &self.syntax), markers);
        sites.sort_by_key(|site| site.offset);
        sites
    }
}
