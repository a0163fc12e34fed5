//! Compiles `rules/` into the memo's normalizing constructors and exploration rules.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io, process};

use thalweg_optgen::{Source, compile};

fn main() {
    println!("cargo::rerun-if-changed=rules");
    if let Err(error) = run() {
        eprintln!("error: {error}");
        process::exit(1);
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let mut sources = Vec::new();
    for entry in sorted_entries(Path::new("rules"))? {
        let set = entry.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        for file in files_under(entry)? {
            let text = fs::read_to_string(&file)?;
            sources.push(Source { path: file.display().to_string(), set: set.clone(), text });
        }
    }
    let mut helpers = Vec::new();
    for file in files_under("src".into())? {
        let text = fs::read_to_string(file)?;
        let functions = text.split("pub fn ").skip(1);
        helpers.extend(functions.filter_map(|rest| Some(rest.split_once('(')?.0.to_owned())));
    }
    let target = Path::new(&env::var("OUT_DIR")?).join("rules.rs");
    Ok(fs::write(target, compile(&sources, &helpers)?)?)
}

fn files_under(path: PathBuf) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path]);
    }
    let nested = sorted_entries(&path)?.into_iter().map(files_under);
    Ok(nested.collect::<io::Result<Vec<_>>>()?.concat())
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
