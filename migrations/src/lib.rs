//! The schema, for SQLite and PostgreSQL. A released migration is never edited: a change is a new one.

mod m0001_directory;
mod m0002_ledger;
mod m0003_console;
mod m0004_doors;
mod m0005_history;
mod m0006_replicas;
mod m0007_deletions;
mod m0008_bounds;
mod m0009_control;
mod m0010_identity;
mod m0011_connectors;
mod m0012_certificates;
mod m0013_listed;

use sea_orm_migration::{MigrationTrait, MigratorTrait};

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(m0001_directory::Migration),
            Box::new(m0002_ledger::Migration),
            Box::new(m0003_console::Migration),
            Box::new(m0004_doors::Migration),
            Box::new(m0005_history::Migration),
            Box::new(m0006_replicas::Migration),
            Box::new(m0007_deletions::Migration),
            Box::new(m0008_bounds::Migration),
            Box::new(m0009_control::Migration),
            Box::new(m0010_identity::Migration),
            Box::new(m0011_connectors::Migration),
            Box::new(m0012_certificates::Migration),
            Box::new(m0013_listed::Migration),
        ]
    }
}
