//! The licences of the crates in the binary, most of which ask to travel with it.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use anyhow::Context;
use serde::Deserialize;

use crate::shell::{Run, cargo};

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    license: Option<String>,
    /// The workspace's own packages have none.
    source: Option<String>,
    manifest_path: PathBuf,
}

/// Each distinct text once, under the crates that carry it.
pub fn of_dependencies() -> anyhow::Result<String> {
    let tree =
        cargo(&["tree", "--locked", "--package=postern", "--edges=normal,no-proc-macro", "--prefix=none"]).read()?;
    let linked: BTreeSet<_> = tree.lines().filter_map(|line| line.split(" (").next()).collect();
    let metadata = cargo(&["metadata", "--locked", "--format-version=1", "--filter-platform=host-tuple"]).read()?;

    let mut crates_by_text = BTreeMap::<_, BTreeSet<_>>::new();
    for package in serde_json::from_str::<Metadata>(&metadata)?.packages {
        let title = format!("{} v{}", package.name, package.version);
        if package.source.is_some() && linked.contains(title.as_str()) {
            for text in package.texts()? {
                crates_by_text.entry(text).or_default().insert(title.clone());
            }
        }
    }
    let typeface = include_str!("../../../crates/console/assets/inter-license.txt");
    crates_by_text.insert(typeface.into(), ["Inter, the console's typeface".into()].into());
    let schema = crates_by_text.entry(include_str!("../../../LICENSE-APACHE").trim().into()).or_default();
    schema.insert("a2a.proto, of the A2A Project".into());
    let rule = "=".repeat(80);
    let sections = crates_by_text
        .into_iter()
        .map(|(text, crates)| format!("{rule}\n{}\n{rule}\n\n{text}\n\n", Vec::from_iter(crates).join("\n")));
    Ok(sections.collect())
}

impl Package {
    /// Its licence files or, if it ships none, its licence's name.
    fn texts(&self) -> anyhow::Result<Vec<String>> {
        let mut texts = Vec::new();
        for entry in fs::read_dir(self.manifest_path.with_file_name(""))? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().to_uppercase();
            if entry.path().is_file() && ["LICEN", "COPY", "NOTICE"].iter().any(|start| name.starts_with(start)) {
                texts.push(String::from_utf8_lossy(&fs::read(entry.path())?).trim().to_owned());
            }
        }
        if texts.is_empty() {
            let license = self.license.as_ref().with_context(|| format!("{} names no licence", self.name))?;
            texts.push(format!("Licensed as {license}."));
        }
        Ok(texts)
    }
}
