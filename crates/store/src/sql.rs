//! Statements written as SQL, for the ledger: its writes span many rows, and its reads must name partial indexes'
//! conditions literally.

use std::fmt::Write;

use sea_orm::{ConnectionTrait, DbBackend, QueryResult, Statement, Value};

use crate::{StoreError, postgres::in_time};

/// A builder of one SQL statement. Text is always a literal of ours; everything else is bound.
pub(crate) struct Sql<'a, C> {
    connection: &'a C,
    text: String,
    values: Vec<Value>,
}

impl<'a, C: ConnectionTrait> Sql<'a, C> {
    pub fn new(connection: &'a C, text: &'static str) -> Self {
        Self { connection, text: text.into(), values: Vec::new() }
    }

    pub fn push(mut self, text: &'static str) -> Self {
        self.text.push_str(text);
        self
    }

    /// Adds `text`, then a placeholder for `value`.
    pub fn bind(mut self, text: &'static str, value: impl Into<Value>) -> Self {
        self.text.push_str(text);
        self.values.push(value.into());
        match self.connection.get_database_backend() {
            DbBackend::Postgres => _ = write!(self.text, "${}", self.values.len()),
            _ => self.text.push('?'),
        }
        self
    }

    /// The same, if there is a value.
    pub fn bind_some(self, text: &'static str, value: Option<impl Into<Value>>) -> Self {
        match value {
            Some(value) => self.bind(text, value),
            None => self,
        }
    }

    /// Adds `text`, then `(?, ?, ...)`. An empty list matches nothing.
    pub fn list(self, text: &'static str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let mut values = values.into_iter();
        match values.next() {
            Some(first) => values.fold(self.push(text).bind("(", first), |sql, value| sql.bind(", ", value)).push(")"),
            None => self.push(text).push("(NULL)"),
        }
    }

    /// Adds `text`, then a test for whether the value before it contains `part`, if there is one.
    pub fn containing(self, text: &'static str, part: Option<&str>) -> Self {
        match part {
            Some(part) => self.push(text).bind(" LIKE ", format!("%{}%", like_literal(part))).push(" ESCAPE '!'"),
            None => self,
        }
    }

    /// Adds the rows of a `VALUES` clause.
    pub fn rows(self, rows: impl IntoIterator<Item = impl IntoIterator<Item = Value>>) -> Self {
        rows.into_iter().enumerate().fold(self, |sql, (index, row)| sql.list(if index == 0 { " " } else { ", " }, row))
    }

    /// Returns how many rows it changed.
    pub async fn execute(self) -> Result<u64, StoreError> {
        Ok(in_time(self.connection, self.connection.execute_raw(self.into_statement())).await?.rows_affected())
    }

    pub async fn all<T>(self, read: impl Fn(&QueryResult) -> Result<T, StoreError>) -> Result<Vec<T>, StoreError> {
        in_time(self.connection, self.connection.query_all_raw(self.into_statement())).await?.iter().map(read).collect()
    }

    pub async fn first<T>(self, read: impl Fn(&QueryResult) -> Result<T, StoreError>) -> Result<Option<T>, StoreError> {
        Ok(self.push(" LIMIT 1").all(read).await?.pop())
    }

    /// Runs a `SELECT count(*)`.
    pub async fn count(self) -> Result<u64, StoreError> {
        Ok(self.first(|row| Ok(row.try_get_by_index::<i64>(0)?)).await?.unwrap_or_default().unsigned_abs())
    }

    fn into_statement(self) -> Statement {
        Statement::from_sql_and_values(self.connection.get_database_backend(), self.text, self.values)
    }
}

/// Escapes `text` for a LIKE pattern whose escape character is `!`. PostgreSQL refuses a NUL, and no column holds one.
pub(crate) fn like_literal(text: &str) -> String {
    text.replace('!', "!!").replace('%', "!%").replace('_', "!_").replace('\0', "\u{fffd}")
}
