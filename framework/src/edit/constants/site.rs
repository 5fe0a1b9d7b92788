//! A number where it stands in a file, as the readers of code and of data both report it.

use super::marker::Marker;
use super::number::{Declared, Number};

/// What a number is for. Brackets hand their role on, and the later of two in this order prevails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// All of a name's value, or a cell of its table.
    #[default]
    Value,
    /// Part of an expression.
    Operand,
    /// A size, an index or part of a type.
    Size,
    /// What a dictionary or a `switch` looks up.
    Key,
}

pub struct Site<'a> {
    /// Not yet unique.
    pub name: String,
    pub number: Number<'a>,
    pub offset: usize,
    pub line: usize,
    pub role: Role,
    pub declared: Declared,
    /// The one on its line, or else that of the innermost table that has one.
    pub marker: Option<&'a Marker>,
}

/// Where each line starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn new(content: &str) -> Self {
        Self([0].into_iter().chain(content.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// Lines count from 1.
    pub fn of(&self, offset: usize) -> usize {
        self.0.partition_point(|&start| start <= offset)
    }

    pub fn start(&self, line: usize) -> usize {
        self.0[line.clamp(1, self.0.len()) - 1]
    }
}
