//! tests/frameworks: real agent frameworks, called directly and through a debug build.

use std::{fs, path::PathBuf};

use anyhow::ensure;

use crate::{
    python::{self, CURRENT, LEGACY},
    shell::{Run, command, root, target_dir},
};

const FOLDER: &str = "tests/frameworks";
/// Holds a folder for each framework, with its programs and its pinned packages.
const RECIPES: &str = "tests/frameworks/recipes";

#[derive(clap::Args)]
pub struct Args {
    /// Folders of tests/frameworks/recipes [default: all]
    #[arg(value_name = "FRAMEWORK")]
    frameworks: Vec<String>,
    /// For pytest
    #[arg(last = true)]
    arguments: Vec<String>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let all = names()?;
        let chosen = if self.frameworks.is_empty() { &all } else { &self.frameworks };
        for name in chosen {
            ensure!(all.contains(name), "no framework is named {name}; there are {}", all.join(", "));
            install(name)?;
        }
        let mut pytest = python::pytest(FOLDER, &self.arguments)?;
        pytest.env("TEST_FRAMEWORKS", chosen.join(" ")).env("TEST_ENVIRONMENTS", environments());
        pytest.env("TEST_LEGACY_PYTHON", python::environment(LEGACY)?).run()
    }
}

/// Checks the harness and the programs with mypy.
pub fn check_types() -> anyhow::Result<()> {
    let python = python::environment(CURRENT)?;
    let mypy =
        |arguments: &[&str]| command(&python, &["-m", "mypy"]).args(arguments).current_dir(root().join(FOLDER)).run();
    mypy(&["framework.py", "model.py", "route.py", "table.py"])?;
    // The frameworks' own types count as `Any`: reading them would take most of a minute for each.
    let alone = ["--no-site-packages", "--ignore-missing-imports"];
    let allow_any = ["--allow-subclassing-any", "--allow-untyped-decorators", "--no-warn-return-any"];
    mypy(&[&alone[..], &allow_any, &["--explicit-package-bases", "recipes"]].concat())
}

fn names() -> anyhow::Result<Vec<String>> {
    let folders = fs::read_dir(root().join(RECIPES))?;
    let names = folders.map(|folder| Ok(folder?.file_name().display().to_string()));
    let mut names = names.collect::<anyhow::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// The folder of the frameworks' virtual environments. Each has its own, since their requirements conflict.
fn environments() -> PathBuf {
    target_dir().join("python/frameworks")
}

fn install(name: &str) -> anyhow::Result<()> {
    let recipe = root().join(RECIPES).join(name);
    if recipe.join("package.json").exists() {
        let install = ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel", "error"];
        return command("npm", &install).current_dir(recipe).run();
    }
    // uv unpacks a package once for all the environments, where pip would take minutes.
    let (python, environment) = (python::environment(CURRENT)?, environments().join(name));
    let uv = |task: &[&str]| command(&python, &[&["-m", "uv", "--quiet", "--system-certs"], task].concat());
    uv(&["venv", "--allow-existing"]).arg(&environment).run()?;
    uv(&["pip", "sync", "--python"]).arg(&environment).arg(recipe.join("requirements.txt")).run()
}
