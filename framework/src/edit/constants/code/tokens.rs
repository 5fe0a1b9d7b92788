//! Splits source into words, numbers, strings and signs, and sets its comments aside.

use super::comments::{Style, is_immediate, styles_in};
use super::syntax::{Syntax, is_keyword};
use crate::edit::constants::marker::Comment;
use crate::edit::constants::number::Number;
use crate::edit::constants::site::Lines;

const LONG_SIGNS: [&str; 19] = [
    "..=", "...", "..", "==", "!=", "<=", ">=", "=>", "->", "::", ":=", "+=", "-=", "*=", "/=", "&&", "||", "++", "--",
];
const DIRECTIVES: [&str; 12] =
    ["define", "if", "ifdef", "ifndef", "elif", "else", "endif", "include", "pragma", "undef", "region", "endregion"];
const LONGEST_REGEX: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Number,
    Text,
    Sign,
    /// A line for the preprocessor. Its text is its name, such as `else`.
    Directive,
    /// Brackets with what is in them, once the tokens are a tree. Its text is the opening one.
    Group,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
    pub end: usize,
    pub line: usize,
    pub end_line: usize,
}

impl Token<'_> {
    /// Whether it ends a value, so that what follows can subtract from it, index it or call it.
    pub fn is_operand(&self) -> bool {
        match self.kind {
            Kind::Word => !is_keyword(self.text) || ["self", "this", "val"].contains(&self.text),
            Kind::Number | Kind::Text | Kind::Group => true,
            Kind::Sign => [")", "]", "}", "++", "--"].contains(&self.text),
            Kind::Directive => false,
        }
    }
}

/// The tokens, and the comments.
pub fn read<'a>(content: &'a str, syntax: &Syntax, lines: &Lines) -> (Vec<Token<'a>>, Vec<Comment>) {
    let known: Vec<&str> =
        syntax.line_comments.iter().chain(syntax.block_comments.iter().map(|(it, _)| it)).copied().collect();
    let inferred = if syntax.is_uncertain { styles_in(content, &known) } else { Vec::new() };
    let mut lexer = Lexer { content, syntax, inferred, lines, at: 0, tokens: Vec::new(), comments: Vec::new() };
    while let Some(next) = lexer.rest().chars().next() {
        if next.is_whitespace() {
            lexer.at += next.len_utf8();
        } else if !lexer.take_directive() && !lexer.take_comment() {
            let (kind, length) = lexer.measure(next);
            lexer.push(kind, &lexer.rest()[..length], length);
        }
    }
    (lexer.tokens, lexer.comments)
}

struct Lexer<'a, 'b> {
    content: &'a str,
    syntax: &'b Syntax,
    /// Other comments, which the file's markers are in.
    inferred: Vec<Style>,
    lines: &'b Lines,
    at: usize,
    tokens: Vec<Token<'a>>,
    comments: Vec<Comment>,
}

impl<'a> Lexer<'a, '_> {
    fn rest(&self) -> &'a str {
        &self.content[self.at..]
    }

    fn follows_a_space(&self) -> bool {
        self.at == 0 || self.content[..self.at].ends_with(char::is_whitespace)
    }

    fn starts_line(&self) -> bool {
        self.tokens.last().is_none_or(|last| last.end_line < self.lines.of(self.at))
    }

    fn push(&mut self, kind: Kind, text: &'a str, length: usize) {
        let (offset, end) = (self.at, self.at + length);
        self.tokens.push(Token { kind, text, offset, end, line: self.lines.of(offset), end_line: self.lines.of(end) });
        self.at = end;
    }

    /// `#define NAME 1` is read as `NAME = 1`. Of other directives only the name is kept.
    fn take_directive(&mut self) -> bool {
        let Some(mut words) = self.rest().strip_prefix('#').filter(|_| self.syntax.has_directives) else {
            return false;
        };
        if !self.syntax.line_comments.contains(&"#") {
            words = words.trim_start_matches([' ', '\t']);
        }
        let (name, words) = words.split_at(word_length(words));
        if !self.starts_line() || !DIRECTIVES.contains(&name) {
            return false;
        }
        let line = words.split('\n').next().unwrap_or(words);
        let ignored = match name {
            "define" => line.len() - line.trim_start().len(),
            _ => ["//", "/*"].iter().filter_map(|opener| line.find(opener)).min().unwrap_or(line.len()),
        };
        self.push(Kind::Directive, name, self.rest().len() - words.len() + ignored);
        let length = word_length(self.rest());
        if name == "define" && length > 0 {
            self.push(Kind::Word, &self.rest()[..length], length);
            if !self.rest().starts_with('(') && line.len() > ignored + length {
                self.push(Kind::Sign, "=", 0);
            }
        }
        true
    }

    fn take_comment(&mut self) -> bool {
        let (rest, syntax) = (self.rest(), self.syntax);
        let block =
            syntax.block_comments.iter().find(|(opener, _)| rest.starts_with(opener) && !rest.starts_with("(*)"));
        let is_operand = !self.inferred.is_empty() && is_immediate(rest);
        let line = || {
            syntax.line_comments.iter().find(|opener| rest.starts_with(**opener) && !is_operand).map(|&it| (it, "\n"))
        };
        // Elsewhere such a sign may be an operator, or end a statement.
        let is_marker =
            |words: &str| words.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '\n').starts_with("tune");
        let opens =
            |(opener, _): &&Style| rest.strip_prefix(opener).is_some_and(|it| self.follows_a_space() || is_marker(it));
        let inferred = || self.inferred.iter().filter(opens).max_by_key(|(opener, _)| opener.len()).copied();
        let Some((opener, closer)) = block.copied().or_else(line).or_else(inferred) else { return false };
        if syntax.comments_follow_a_space && !self.follows_a_space() {
            return false;
        }
        let start = self.at + opener.len();
        let end = self.content[start..].find(closer).map_or(self.content.len(), |length| start + length);
        self.comments.push(Comment { words: start..end, starts_line: self.starts_line() });
        self.at = (end + closer.len()).min(self.content.len());
        true
    }

    fn measure(&self, first: char) -> (Kind, usize) {
        let rest = self.rest();
        if let Some(length) = self.string_length(first) {
            (Kind::Text, length)
        } else if let Some(number) = Number::starting(rest).filter(|_| self.may_start_number(first)) {
            // The 0 of `pair.0` is a name.
            let is_field = self.tokens.last().is_some_and(|last| last.text == "." && last.end == self.at);
            // So are a shell's `$1` and the 2 of `2>`.
            let is_redirect = self.syntax.comments_follow_a_space && rest[number.length()..].starts_with('>');
            let is_name = is_field
                || is_redirect
                || self.content[..self.at].ends_with('$')
                || self.content[..self.at].ends_with("${");
            let has_last_point =
                self.syntax.ends_with_a_point && number.suffix.is_empty() && number.digits.ends_with('.');
            (if is_name { Kind::Word } else { Kind::Number }, number.length() - usize::from(has_last_point))
        } else if word_length(rest) > 0 {
            (Kind::Word, word_length(rest))
        } else if rest.starts_with("<- ") || rest.starts_with("\\\"") || rest.starts_with("\\'") {
            (Kind::Sign, 2)
        } else {
            (
                Kind::Sign,
                LONG_SIGNS.iter().find(|sign| rest.starts_with(**sign)).map_or(first.len_utf8(), |it| it.len()),
            )
        }
    }

    fn may_start_number(&self, first: char) -> bool {
        let operand = self.tokens.last().filter(|last| last.is_operand());
        match first {
            // A shell's `${DEPTH:-5}` has a default of five.
            '-' if self.syntax.comments_follow_a_space && self.content[..self.at].ends_with(':') => false,
            '-' | '+' => operand.is_none() || (self.syntax.lists_with_spaces && self.follows_a_space()),
            '.' => operand.is_none_or(|operand| operand.end < self.at),
            _ => true,
        }
    }

    /// The length of the string that starts here. None for a quote that is never closed, such as an apostrophe in prose.
    fn string_length(&self, first: char) -> Option<usize> {
        let rest = self.rest();
        if let Some(quote) = self.syntax.long_quotes.iter().find(|quote| rest.starts_with(**quote)) {
            return Some(quoted_length(rest, quote, true).unwrap_or(rest.len()));
        }
        let start_of = |bytes: usize| &rest[..rest.floor_char_boundary(bytes)];
        match first {
            '\'' if self.syntax.has_lone_apostrophes => {
                let length = quoted_length(start_of(12), "'", false)?;
                (rest[1..].starts_with('\\') || rest[..length].chars().count() == 3).then_some(length)
            }
            '"' | '\'' => quoted_length(rest, &rest[..1], false),
            '/' if self.syntax.has_regex_literals && !self.tokens.last().is_some_and(Token::is_operand) => {
                quoted_length(start_of(LONGEST_REGEX), "/", false)
            }
            _ => None,
        }
    }
}

fn word_length(text: &str) -> usize {
    text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len())
}

/// The length of the string that `text` starts with, its quotes included.
fn quoted_length(text: &str, quote: &str, spans_lines: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), quote.len());
    while at < bytes.len() && (spans_lines || bytes[at] != b'\n') {
        if bytes[at..].starts_with(quote.as_bytes()) {
            return Some(at + quote.len());
        }
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    None
}
