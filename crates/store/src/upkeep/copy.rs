//! Copying a database as it is at one moment, in the format that it has. A backup is a copy into a SQLite file, and a
//! restore a copy out of one.

use std::{mem, path::Path};

use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use postern_migrations::Migrator;
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr, QueryResult, Statement,
    TransactionTrait, Value, sea_query::Query,
};
use sea_orm_migration::MigratorTrait;
use sqlx::{AssertSqlSafe, Postgres, Sqlite, Transaction};
use uuid::Uuid;

use crate::{
    Database, OpenError,
    connection::AccessMode,
    schema::{self, MIGRATIONS_TABLE},
};

/// Keeps a statement within either database's limit on parameters.
const ROWS_PER_INSERT: usize = 500;
const BYTES_PER_INSERT: usize = 4 << 20;
/// The server's limits are meant for requests.
const NO_TIMEOUTS: &str = "SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0";

/// Why a database could not be copied.
#[derive(Debug, thiserror::Error)]
pub enum CopyError {
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("Postern has already used this database; name a new, empty one")]
    Occupied,
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("{0}")]
    Database(DbErr),
    #[error("{0}")]
    Snapshot(sqlx::Error),
}

impl From<DbErr> for CopyError {
    fn from(error: DbErr) -> Self {
        Self::Database(error)
    }
}

/// Copies a database, whole or not at all. At least one of the two is SQLite; if `to` is, it is an empty file.
pub async fn copy(from: &Database, to: &Database) -> Result<(), CopyError> {
    let source = from.connect_once(AccessMode::Read).await?;
    let format = examine(&source).await?;
    match (from, to) {
        (Database::Sqlite(_), Database::Sqlite(file)) => vacuum_into(&source, file).await?,
        _ => {
            let target = to.connect_once(AccessMode::Write).await?;
            copy_rows(&source, format, &target).await?;
            target.close().await?;
        }
    }
    Ok(source.close().await?)
}

/// Returns its format.
async fn examine(source: &DatabaseConnection) -> Result<usize, CopyError> {
    let format = schema::format_of(&source.begin().await?).await?;
    if format == 0 {
        return Err(OpenError::Empty.into());
    }
    if is_sqlite(source) {
        let verdict: String = query(source, "PRAGMA quick_check(1)", []).await?.concat();
        if verdict != "ok" {
            return Err(CopyError::Damaged(verdict));
        }
    }
    Ok(format)
}

async fn vacuum_into(source: &DatabaseConnection, file: &Path) -> Result<(), DbErr> {
    query(source, "VACUUM INTO CAST(? AS text)", [file.as_os_str().as_encoded_bytes().into()]).await.map(drop)
}

async fn copy_rows(source: &DatabaseConnection, format: usize, target: &DatabaseConnection) -> Result<(), CopyError> {
    let target = schema::begin_in_turn(target).await?;
    if !is_sqlite(&target) {
        target.execute_unprepared(NO_TIMEOUTS).await?;
    }
    if schema::format_of(&target).await? > 0 {
        return Err(CopyError::Occupied);
    }
    Migrator::up(&target, Some(format as u32)).await?;
    let tables = if is_sqlite(source) { Table::all_in(source).await? } else { Table::all_in(&target).await? };

    let mut snapshot = DatabaseSnapshot::of(source).await.map_err(CopyError::Snapshot)?;
    for table in tables {
        table.copy(&mut snapshot, &target).await?;
    }
    Ok(target.commit().await?)
}

/// A table to copy. The two databases have the same tables, and SQLite describes them.
struct Table {
    name: String,
    columns: Vec<String>,
    types: Vec<String>,
}

impl Table {
    /// In the order of their creation, so that a row is copied before those that refer to it.
    async fn all_in(sqlite: &impl ConnectionTrait) -> Result<Vec<Self>, DbErr> {
        let names = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN (?, 'sqlite_stat1', \
            'sqlite_stat4') ORDER BY rowid";
        let mut tables = Vec::new();
        for name in query(sqlite, names, [MIGRATIONS_TABLE.into()]).await? {
            let of_table = || [name.as_str().into()];
            let columns = query(sqlite, "SELECT name FROM pragma_table_info(?) ORDER BY cid", of_table()).await?;
            let types = query(sqlite, "SELECT lower(type) FROM pragma_table_info(?) ORDER BY cid", of_table()).await?;
            tables.push(Self { name, columns, types });
        }
        Ok(tables)
    }

    async fn copy(&self, snapshot: &mut DatabaseSnapshot, target: &DatabaseTransaction) -> Result<(), CopyError> {
        // A migration may have put rows there.
        target.execute(Query::delete().from_table(self.name.clone())).await?;

        let select = Query::select().columns(self.columns.clone()).from(self.name.clone()).to_owned();
        let mut rows = snapshot.rows(DbBackend::Sqlite.build(&select).sql);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(row) = rows.try_next().await.map_err(CopyError::Snapshot)? {
            let values = self.types.iter().enumerate().map(|(index, kind)| value(&row, index, kind));
            let values = values.collect::<Result<Vec<_>, _>>()?;
            bytes += values.iter().map(size).sum::<usize>();
            batch.push(values);
            if batch.len() == ROWS_PER_INSERT || bytes >= BYTES_PER_INSERT {
                self.insert(mem::take(&mut batch), target).await?;
                bytes = 0;
            }
        }
        Ok(self.insert(batch, target).await?)
    }

    async fn insert(&self, rows: Vec<Vec<Value>>, target: &DatabaseTransaction) -> Result<(), DbErr> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut insert = Query::insert().into_table(self.name.clone()).columns(self.columns.clone()).to_owned();
        for row in rows {
            insert.values_panic(row.into_iter().map(Into::into));
        }
        target.execute(&insert).await.map(drop)
    }
}

/// One unchanging view of a database that is being written to. On sqlx, which hands rows over one at a time.
enum DatabaseSnapshot {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>),
}

impl DatabaseSnapshot {
    async fn of(source: &DatabaseConnection) -> Result<Self, sqlx::Error> {
        if is_sqlite(source) {
            return source.get_sqlite_connection_pool().begin().await.map(Self::Sqlite);
        }
        let pool = source.get_postgres_connection_pool();
        let mut transaction = pool.begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        sqlx::raw_sql(NO_TIMEOUTS).execute(&mut *transaction).await?;
        Ok(Self::Postgres(transaction))
    }

    fn rows(&mut self, select: String) -> BoxStream<'_, Result<QueryResult, sqlx::Error>> {
        let select = AssertSqlSafe(select);
        match self {
            Self::Sqlite(view) => sqlx::query(select).fetch(&mut **view).map_ok(Into::into).boxed(),
            Self::Postgres(view) => sqlx::query(select).fetch(&mut **view).map_ok(Into::into).boxed(),
        }
    }
}

fn value(row: &QueryResult, index: usize, kind: &str) -> Result<Value, DbErr> {
    Ok(match kind {
        "bigint" => row.try_get_by_index::<Option<i64>>(index)?.into(),
        "boolean" => row.try_get_by_index::<Option<bool>>(index)?.into(),
        "bytea" => row.try_get_by_index::<Option<Vec<u8>>>(index)?.into(),
        "integer" => row.try_get_by_index::<Option<i32>>(index)?.into(),
        "text" => row.try_get_by_index::<Option<String>>(index)?.into(),
        "uuid" => row.try_get_by_index::<Option<Uuid>>(index)?.into(),
        _ => return Err(DbErr::Type(format!("a column of the type `{kind}` cannot be copied"))),
    })
}

fn size(value: &Value) -> usize {
    match value {
        Value::String(Some(text)) => text.len(),
        Value::Bytes(Some(bytes)) => bytes.len(),
        _ => 0,
    }
}

fn is_sqlite(database: &impl ConnectionTrait) -> bool {
    database.get_database_backend() == DbBackend::Sqlite
}

/// The first column of what SQLite answers.
async fn query(
    sqlite: &impl ConnectionTrait,
    sql: &str,
    values: impl IntoIterator<Item = Value>,
) -> Result<Vec<String>, DbErr> {
    let rows = sqlite.query_all_raw(Statement::from_sql_and_values(DbBackend::Sqlite, sql, values)).await?;
    rows.iter().map(|row| row.try_get_by_index(0)).collect()
}
