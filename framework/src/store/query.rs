//! Runs one SQL statement and waits for it.

use anyhow::{Context, Result, anyhow};
use git2::Oid;
use sqlx::error::BoxDynError;
use sqlx::sqlite::{Sqlite, SqliteArguments, SqliteRow};
use sqlx::{Arguments, Decode, Encode, FromRow, Type};

use super::Store;

/// A statement's parameters, unless one could not be encoded.
pub type Args = Result<SqliteArguments, BoxDynError>;

macro_rules! args {
    ($($value:expr),* $(,)?) => {
        Ok(Default::default())$(.and_then($crate::store::query::with($value)))*
    };
}

/// The step of `args!` that adds one value.
pub fn with<'a>(value: impl Encode<'a, Sqlite> + Type<Sqlite>) -> impl FnOnce(SqliteArguments) -> Args {
    |mut all| all.add(value).map(|()| all)
}

pub trait Row: for<'r> FromRow<'r, SqliteRow> + Send + Unpin {}
impl<T: for<'r> FromRow<'r, SqliteRow> + Send + Unpin> Row for T {}

pub trait Column: for<'r> Decode<'r, Sqlite> + Type<Sqlite> + Send + Unpin {}
impl<T: for<'r> Decode<'r, Sqlite> + Type<Sqlite> + Send + Unpin> Column for T {}

impl Store {
    pub(super) fn rows<T: Row>(&self, sql: &'static str, args: Args) -> Result<Vec<T>> {
        self.wait(sqlx::query_as_with(sql, args.map_err(|error| anyhow!(error))?).fetch_all(&mut *self.database.lock()))
    }

    pub(super) fn row<T: Row>(&self, sql: &'static str, args: Args) -> Result<Option<T>> {
        Ok(self.rows(sql, args)?.pop())
    }

    /// The only column of each row.
    pub(super) fn values<T: Column>(&self, sql: &'static str, args: Args) -> Result<Vec<T>> {
        Ok(self.rows(sql, args)?.into_iter().map(|(value,)| value).collect())
    }

    pub(super) fn value<T: Column>(&self, sql: &'static str, args: Args) -> Result<Option<T>> {
        Ok(self.values(sql, args)?.pop())
    }

    pub(super) fn commits(&self, sql: &'static str, args: Args) -> Result<Vec<Oid>> {
        self.values::<String>(sql, args)?.iter().map(|id| Ok(id.parse()?)).collect()
    }

    /// For an aggregate, which always has a row.
    pub(super) fn one_row<T: Row>(&self, sql: &'static str, args: Args) -> Result<T> {
        self.row(sql, args)?.context("a query gave no row")
    }

    pub(super) fn one_value<T: Column>(&self, sql: &'static str, args: Args) -> Result<T> {
        self.one_row(sql, args).map(|(value,)| value)
    }

    /// Returns the number of rows changed.
    pub(super) fn write(&self, sql: &'static str, args: Args) -> Result<u64> {
        let statement = sqlx::query_with(sql, args.map_err(|error| anyhow!(error))?);
        Ok(self.wait(statement.execute(&mut *self.database.lock()))?.rows_affected())
    }

    pub(super) fn execute(&self, sql: &'static str, args: Args) -> Result<()> {
        self.write(sql, args).map(drop)
    }

    fn wait<T>(&self, query: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
        self.failpoint.pass("the store")?;
        self.runtime.block_on(query).context("cannot use the database in runs/.state")
    }
}
