//! `postern apply`.

mod files;
mod plans;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use super::{column, text, words};
use crate::support::{Mock, Outcome, World, mock::completes, run};

const SECRET: &str = "hunter2: \"#${A}";

/// A server, a partner at `${PARTNER}`, and a folder of files to apply.
struct Project {
    world: World,
    partner: Mock,
    folder: TempDir,
    /// The value of `${CRM_TOKEN}`.
    secret: &'static str,
}

impl Project {
    async fn start() -> Self {
        let (world, partner) = (World::start().await, Mock::start(completes).await);
        Self { world, partner, folder: TempDir::new().unwrap(), secret: SECRET }
    }

    fn save(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), content).unwrap();
    }

    /// Runs in another folder than the file's.
    async fn run(&self, content: impl AsRef<[u8]>, flags: &str) -> Outcome {
        self.save("postern.yaml", content);
        let mut command = self.world.admin.command(&["apply", "-f"]);
        command.arg(self.folder.path().join("postern.yaml")).args(words(flags));
        let outcome = run(command.env("PARTNER", &self.partner.url).env("CRM_TOKEN", self.secret)).await;
        assert!(!format!("{outcome:?}").contains("hunter"), "{outcome:?}");
        outcome
    }

    /// Each change as its action, kind and name.
    async fn apply(&self, content: impl AsRef<[u8]>, flags: &str) -> Vec<String> {
        let report: Value =
            serde_json::from_str(&self.run(content, &format!("{flags} --json")).await.success()).unwrap();
        let describe = |change: &Value| {
            let name = change["name"].as_str().unwrap_or(text(&change["tenant"]));
            format!("{} {} {name}", text(&change["action"]), text(&change["kind"]))
        };
        report["changes"].as_array().unwrap().iter().map(describe).collect()
    }

    async fn audit_log(&self) -> Vec<Value> {
        column(&self.world.admin, "/audit", "id").await
    }
}
