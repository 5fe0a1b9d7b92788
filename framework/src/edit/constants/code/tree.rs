//! Nests tokens by their brackets. One that has no partner, as `#if` and a shell's `case` leave, stays a plain sign.

use std::ops::Deref;

use super::syntax::Syntax;
use super::tokens::{Kind, Token};

/// The walk recurses, so brackets deeper than this are not followed.
const MAX_DEPTH: usize = 48;
const LONGEST_TYPE: usize = 48;

#[derive(Debug)]
pub struct Node<'a> {
    token: Token<'a>,
    pub children: Vec<Node<'a>>,
}

impl<'a> Deref for Node<'a> {
    type Target = Token<'a>;

    fn deref(&self) -> &Token<'a> {
        &self.token
    }
}

impl<'a> Node<'a> {
    fn leaf(token: Token<'a>) -> Self {
        Self { token, children: Vec::new() }
    }

    fn group(opener: Token<'a>, children: Vec<Self>, closer: Token) -> Self {
        Self { token: Token { kind: Kind::Group, end: closer.end, end_line: closer.line, ..opener }, children }
    }

    pub fn is_sign(&self, signs: &[&str]) -> bool {
        self.kind == Kind::Sign && signs.contains(&self.text)
    }

    pub fn is_word(&self, words: &[&str]) -> bool {
        self.kind == Kind::Word && words.contains(&self.text)
    }

    pub fn is_group(&self, opener: &str) -> bool {
        self.kind == Kind::Group && self.text == opener
    }

    pub fn has_comma(&self) -> bool {
        self.children.iter().any(|child| child.is_sign(&[","]))
    }
}

pub fn grow<'a>(tokens: &[Token<'a>], syntax: &Syntax) -> Vec<Node<'a>> {
    // `open` holds the places in `nodes` of the brackets that await a partner.
    let (mut nodes, mut open, mut at) = (Vec::<Node>::new(), Vec::<usize>::new(), 0);
    while let Some(&token) = tokens.get(at) {
        let opener = [(")", "("), ("]", "["), ("}", "{")].into_iter().find(|(closer, _)| *closer == token.text);
        let partner = opener.and_then(|(_, opener)| open.iter().rposition(|&place| nodes[place].text == opener));
        if let Some(depth) = partner {
            let children = nodes.split_off(open[depth] + 1);
            nodes[open[depth]] = Node::group(nodes[open[depth]].token, children, token);
            open.truncate(depth);
        } else if let Some(end) = end_of_type_arguments(tokens, at).filter(|_| syntax.has_generics) {
            nodes.push(Node::group(token, tokens[at + 1..end].iter().copied().map(Node::leaf).collect(), tokens[end]));
            at = end;
        } else {
            if ["(", "[", "{"].contains(&token.text) && open.len() < MAX_DEPTH {
                open.push(nodes.len());
            }
            nodes.push(Node::leaf(token));
        }
        at += 1;
    }
    nodes
}

/// The `>` that closes the `<` at `start`, if that is the one of `array<int, 64>` and not of `depth<3`.
fn end_of_type_arguments(tokens: &[Token], start: usize) -> Option<usize> {
    let (name, opener) = (tokens[start.checked_sub(1)?], tokens[start]);
    if opener.text != "<" || name.kind != Kind::Word || name.end != opener.offset {
        return None;
    }
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(start).take(LONGEST_TYPE) {
        match token.text {
            _ if token.line != opener.line => return None,
            "<" => depth += 1,
            ">" if depth == 1 => return tokens.get(at + 1).is_none_or(|next| next.kind != Kind::Number).then_some(at),
            ">" => depth -= 1,
            "::" | "," | "." | "*" | "+" | "-" | "[" | "]" => {}
            _ if matches!(token.kind, Kind::Word | Kind::Number) => {}
            _ => return None,
        }
    }
    None
}
