//! A set of Parquet files, described for workers.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use thalweg_exec::{Part, Portable, Pruner, Recipe, Source};
use thalweg_plan::{Portability, Result, bail};

use super::{FileSet, Member, Origin, Outline, portable_parts};
use crate::Files;
use crate::access::{PortablePin, blame};
use crate::parquet::ParquetOptions;

/// What workers need of a set, beside what its members have.
#[derive(Debug)]
pub(crate) struct ParquetPins {
    pub options: ParquetOptions,
    pub files: Vec<PortablePin>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    outline: Outline,
    options: ParquetOptions,
    files: Vec<(PortablePin, Vec<Origin>)>,
}

impl FileSet {
    fn pins(&self) -> &ParquetPins {
        self.pins.as_ref().expect("only a set with pins is portable")
    }
}

impl Portable for FileSet {
    fn portability(&self) -> Portability {
        Portability::default()
    }

    fn files_total(&self) -> usize {
        self.members.len()
    }

    fn parts(&self, pruner: &dyn Pruner) -> Vec<Part> {
        let place = |part: usize| (self.pins().files[part].path.clone(), 0);
        portable_parts(self, 0..self.members.len(), pruner, place)
    }

    fn describe(&self, parts: &[usize], bounded: &[usize]) -> Result<Recipe> {
        let ParquetPins { options, files } = self.pins();
        let file = |&part: &usize| (files[part].clone(), self.members[part].origins.clone());
        let (outline, files) =
            (Outline::of(self, parts, bounded), parts.iter().map(file).collect());
        Recipe::new(Files::RECIPE_FORMAT, &Description { outline, options: *options, files })
    }
}

impl Files {
    pub const RECIPE_FORMAT: &str = "parquet";

    /// The files that another process has described, under this one's policy and secrets.
    pub fn open_recipe(&self, recipe: &Recipe) -> Result<Arc<dyn Source>> {
        let (Description { outline, options, files }, store) = (recipe.content()?, self.clone());
        Ok(outline.into_source(move |part, query| {
            let (wanted, origins) = &files[part];
            let pinned = store.pin(&wanted.path, wanted.len)?.tagged(wanted.tag.as_deref());
            if pinned.portable().as_ref() != Some(wanted) {
                bail!(Io, "{}: the file has changed, or is not the coordinator's", wanted.path);
            }
            let source = store.parquet().open(&pinned, options, &query.interrupt);
            let source = source.map_err(|error| blame(&wanted.path, error))?;
            store.kept().keep(&wanted.path, &source);
            Ok(Arc::new(Member { source, origins: origins.clone(), live: None }))
        }))
    }
}
