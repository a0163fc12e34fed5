//! The Flux files under the editor's folders, and those that it has open.
//!
//! The files of one folder that have a package clause form a package, which is imported by the
//! folder's path from the root. Each sees the names of those before it in the alphabet.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use lsp_types::Uri;
use thalweg_flux_syntax::check::analyze;
use thalweg_flux_syntax::library::{Library, Member};
use url::Url;

use crate::document::{Checked, Document};

/// The search for files stops after so many entries of folders.
const MOST_ENTRIES: usize = 200_000;

#[derive(Default)]
pub struct Workspace {
    roots: Vec<PathBuf>,
    documents: BTreeMap<Key, Rc<Document>>,
    checked: HashMap<Key, Cached>,
    /// Counts changes.
    generation: u64,
}

/// A file's path. Editors differ in how they escape one in a URI.
type Key = PathBuf;

struct Cached {
    checked: Rc<Checked>,
    exports: Vec<Member>,
    /// When it was last found to be current.
    generation: u64,
}

fn key(uri: &Uri) -> Key {
    let path = Url::parse(uri.as_str()).ok().and_then(|url| url.to_file_path().ok());
    path.unwrap_or_else(|| uri.as_str().into())
}

fn is_flux(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "flux")
}

impl Workspace {
    pub fn add_root(&mut self, uri: &Uri) {
        self.roots.push(key(uri));
        self.load_folder(key(uri));
    }

    pub fn remove_root(&mut self, uri: &Uri) {
        self.roots.retain(|root| *root != key(uri));
        self.forget(&key(uri));
        self.roots.clone().into_iter().for_each(|root| self.load_folder(root));
    }

    fn load_folder(&mut self, folder: PathBuf) {
        let (mut folders, mut left) = (vec![folder], MOST_ENTRIES);
        while let Some(folder) = folders.pop() {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten().take(left) {
                left -= 1;
                let name = entry.file_name().to_string_lossy().into_owned();
                if !entry.file_type().is_ok_and(|it| it.is_dir()) {
                    self.load(entry.path());
                } else if !name.starts_with('.') && name != "node_modules" && name != "target" {
                    folders.push(entry.path());
                }
            }
        }
    }

    /// Reads a file, unless the editor's text stands in for it.
    fn load(&mut self, path: PathBuf) {
        if is_flux(&path)
            && path.is_file()
            && !self.documents.contains_key(&path)
            && let Some(uri) =
                Url::from_file_path(&path).ok().and_then(|it| it.as_str().parse().ok())
            && let Ok(text) = std::fs::read_to_string(&path)
        {
            self.put(Document::new(uri, text, None));
        }
    }

    /// Drops the files at or under `path` that are not open.
    fn forget(&mut self, path: &Path) {
        self.documents.retain(|own, document| document.version.is_some() || !own.starts_with(path));
        self.checked.retain(|own, _| self.documents.contains_key(own));
        self.generation += 1;
    }

    /// Takes note that a file or a folder has changed on disk.
    pub fn reload(&mut self, uri: &Uri) {
        let path = key(uri);
        self.forget(&path);
        if self.roots.iter().any(|root| path.starts_with(root)) {
            if path.is_dir() { self.load_folder(path) } else { self.load(path) }
        }
    }

    pub fn put(&mut self, document: Document) {
        self.documents.insert(key(&document.uri), Rc::new(document));
        self.generation += 1;
    }

    pub fn close(&mut self, uri: &Uri) {
        self.documents.remove(&key(uri));
        self.reload(uri);
    }

    pub fn document(&self, uri: &Uri) -> Option<&Rc<Document>> {
        self.documents.get(&key(uri))
    }

    pub fn documents(&self) -> impl Iterator<Item = &Rc<Document>> {
        self.documents.values()
    }

    /// The paths of the workspace's packages, each once for each of its files.
    pub fn packages(&self) -> impl Iterator<Item = String> {
        self.documents.keys().filter_map(|path| self.package_of(path))
    }

    fn package_of(&self, path: &Path) -> Option<String> {
        let folder = path.parent().filter(|_| self.documents[path].file().is_library())?;
        let within = self.roots.iter().find_map(|root| folder.strip_prefix(root).ok());
        let parts = within.unwrap_or(folder).iter().map(|part| part.to_string_lossy());
        Some(parts.collect::<Vec<_>>().join("/"))
            .map(|it| if it.is_empty() { ".".into() } else { it })
    }

    fn library_files(&self, folder: &Path) -> Vec<Key> {
        let under =
            self.documents.range(folder.to_owned()..).take_while(|it| it.0.starts_with(folder));
        let own =
            under.filter(|(path, it)| path.parent() == Some(folder) && it.file().is_library());
        own.map(|(path, _)| path.clone()).collect()
    }

    pub fn checked(&mut self, uri: &Uri) -> Option<Rc<Checked>> {
        self.refresh(&key(uri), &mut Vec::new()).map(|cached| cached.checked.clone())
    }

    /// All files whose text has `word` in it.
    pub fn mentioning(&mut self, word: &str) -> Vec<Rc<Checked>> {
        let documents = self.documents().filter(|document| document.text.contains(word));
        let uris: Vec<Uri> = documents.map(|document| document.uri.clone()).collect();
        uris.iter().filter_map(|uri| self.checked(uri)).collect()
    }

    /// Checks a file again if it has changed, or what it imports has. `waiting` are the files that
    /// wait for this one, and so offer it nothing.
    fn refresh(&mut self, path: &Key, waiting: &mut Vec<Key>) -> Option<&Cached> {
        let document = self.documents.get(path).filter(|_| !waiting.contains(path))?.clone();
        if self.checked.get(path).is_some_and(|cached| cached.generation == self.generation) {
            return self.checked.get(path);
        }
        waiting.push(path.clone());
        let mut others = Library::default();
        for (package, file) in self.needs(path, &document) {
            let cached = thalweg_plan::with_stack(|| self.refresh(&file, waiting));
            others.extend(package, cached.into_iter().flat_map(|it| it.exports.iter().cloned()));
        }
        waiting.pop();

        let (package, generation) = (self.package_of(path), self.generation);
        let is_current = |Cached { checked, .. }: &Cached| {
            Rc::ptr_eq(&checked.document, &document)
                && checked.others == others
                && checked.package == package
        };
        let cached = match self.checked.remove(path).filter(is_current) {
            Some(cached) => Cached { generation, ..cached },
            None => {
                let analysis = analyze(document.file(), &others);
                let exports =
                    if package.is_some() { analysis.exports(&document.text) } else { Vec::new() };
                Cached {
                    checked: Rc::new(Checked { document, analysis, others, package }),
                    exports,
                    generation,
                }
            }
        };
        Some(self.checked.entry(path.clone()).or_insert(cached))
    }

    /// The files whose names a file sees, each with the package as which it sees them.
    fn needs(&self, path: &Path, document: &Document) -> Vec<(String, Key)> {
        let folder = path.parent().filter(|_| document.file().is_library());
        let siblings = folder.into_iter().flat_map(|folder| self.library_files(folder));
        let mut needs: Vec<_> =
            siblings.filter(|it| it < path).map(|it| (String::new(), it)).collect();
        for import in document.file().imports.iter().map(|import| &*import.path.name) {
            if !import.is_empty() && Library::standard().package(import).is_none() {
                let files =
                    self.roots.iter().flat_map(|root| self.library_files(&root.join(import)));
                needs.extend(files.map(|file| (import.to_owned(), file)));
            }
        }
        needs
    }
}
