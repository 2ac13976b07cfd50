//! What the checks found, printed as it comes.

use anyhow::ensure;
use serde::Serialize;

use crate::terminal::plain;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Severity {
    Ok,
    Warning,
    Failed,
}

/// The result of one check.
#[derive(Serialize)]
pub struct Finding {
    verdict: Severity,
    detail: String,
}

impl Finding {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self { verdict: Severity::Ok, detail: detail.into() }
    }

    pub fn warning(detail: impl Into<String>) -> Self {
        Self { verdict: Severity::Warning, detail: detail.into() }
    }
}

#[derive(Serialize)]
struct Line {
    check: String,
    #[serde(flatten)]
    finding: Finding,
}

/// The findings so far, printed as text or gathered for JSON.
pub struct DoctorReport {
    as_json: bool,
    lines: Vec<Line>,
}

impl DoctorReport {
    pub fn new(as_json: bool) -> Self {
        Self { as_json, lines: Vec::new() }
    }

    pub fn add(&mut self, check: impl Into<String>, outcome: anyhow::Result<Finding>) {
        let finding =
            outcome.unwrap_or_else(|error| Finding { verdict: Severity::Failed, detail: format!("{error:#}") });
        let check = check.into();
        if !self.as_json {
            let mark = match finding.verdict {
                Severity::Ok => "ok",
                Severity::Warning => "warning",
                Severity::Failed => "FAILED",
            };
            println!("{mark:<8}{}", plain(&format!("{check}: {}", finding.detail)).replace('\n', " "));
        }
        self.lines.push(Line { check, finding });
    }

    /// Unwraps an outcome that later checks depend on. Only a failure gets a line.
    pub fn require<T>(&mut self, check: impl Into<String>, outcome: anyhow::Result<T>) -> Option<T> {
        outcome.map_err(|error| self.add(check, Err(error))).ok()
    }

    pub fn finish(self) -> anyhow::Result<()> {
        if self.as_json {
            println!("{}", serde_json::to_string_pretty(&self.lines)?);
        }
        let failed = self.lines.iter().filter(|line| line.finding.verdict == Severity::Failed).count();
        ensure!(failed == 0, "{failed} of {} checks failed", self.lines.len());
        Ok(())
    }
}
