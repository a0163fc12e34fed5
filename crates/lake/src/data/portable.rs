//! A version of a table, described for workers.
//!
//! The description names the very files and deletes of that version, and holds its inlined rows.
//! So a worker needs no way to the catalog, and cannot come to read another snapshot.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use thalweg_exec::{Part, Portable, Pruner, Recipe, Source};
use thalweg_files::{Files, Outline, Parts, portable_parts};
use thalweg_plan::{Buckets, DataType, Portability, Result, Transform, Value};
use thalweg_vector::Batch;

use super::TableSource;
use super::partition::has_stable_hash;
use crate::model::{Column, Contents, LiveFile, PartitionKey, Places, SnapshotId};
use crate::rows::NoStats;

pub const RECIPE_FORMAT: &str = "ducklake";

#[derive(Serialize, Deserialize)]
struct Description {
    outline: Outline,
    columns: Arc<[Column]>,
    snapshot: SnapshotId,
    files: Vec<LiveFile>,
    /// Batches of rows.
    inlined: Vec<Vec<Vec<Value>>>,
}

/// The parts that another process has described, under this one's policy and secrets.
pub fn open_recipe(store: &Files, recipe: &Recipe) -> Result<Arc<dyn Source>> {
    let Description { outline, columns, snapshot, files, inlined } = recipe.content()?;
    let (row_id, inserted_at) = (DataType::BigInt, DataType::BigInt);
    let types = columns.iter().map(|it| it.ty.clone()).chain([row_id, inserted_at]).collect_vec();
    let batch = |rows: &Vec<Vec<Value>>| Batch::from_rows(&types[..rows[0].len()], rows);
    let contents = Contents {
        name: outline.name().into(),
        columns,
        keys: Vec::new(),
        snapshot,
        files: Arc::new(files),
        stats: Arc::new(NoStats),
        places: Places::default(),
        inlined: inlined.iter().map(batch).collect(),
    };
    let table = TableSource::new(store, contents);
    Ok(outline.into_source(move |part, query| table.open(part, query)))
}

impl Portable for TableSource {
    fn portability(&self) -> Portability {
        let localities = (0..self.contents().files.len()).map(|part| self.locality(part));
        let locality = localities.map(|it| it.cloned().unwrap_or_default()).all_equal_value();
        let buckets = self.bucket_key().zip(locality.clone().ok()).map(|((at, key), locality)| {
            let Transform::Bucket(count) = key.transform else {
                unreachable!("it is a bucket key")
            };
            (
                at,
                Buckets {
                    count,
                    hashed_as: self.contents().columns[at].stored_type.clone(),
                    locality,
                },
            )
        });
        let is_placed = locality.map_or_else(|unequal| unequal.is_some(), |it| !it.is_unknown());
        Portability { is_placed, buckets }
    }

    fn files_total(&self) -> usize {
        self.contents().files.len()
    }

    fn parts(&self, pruner: &dyn Pruner) -> Vec<Part> {
        let key = self.bucket_key().map(|(_, key)| key);
        let place = |part: usize| {
            let Some(file) = self.contents().files.get(part) else { return Default::default() };
            (file.data.path.clone(), key.and_then(|key| bucket_of(file, key)).unwrap_or(0))
        };
        portable_parts(self, self.candidates(pruner), pruner, place)
    }

    fn describe(&self, parts: &[usize], bounded: &[usize]) -> Result<Recipe> {
        let Contents { columns, snapshot, files, inlined, .. } = self.contents();
        let (in_files, in_catalog) = parts.split_at(parts.partition_point(|&it| it < files.len()));
        let rows = |&part: &usize| {
            let batch = &inlined[part - files.len()];
            (0..batch.rows).map(|row| batch.row(row)).collect()
        };
        let description = Description {
            outline: Outline::of(self, parts, bounded),
            columns: columns.clone(),
            snapshot: *snapshot,
            files: in_files.iter().map(|&part| files[part].clone()).collect(),
            inlined: in_catalog.iter().map(rows).collect(),
        };
        Recipe::new(RECIPE_FORMAT, &description)
    }
}

impl TableSource {
    /// A key that puts every row in a known bucket, with the position of its column.
    fn bucket_key(&self) -> Option<(usize, &PartitionKey)> {
        let Contents { columns, files, inlined, .. } = self.contents();
        let keys = &files.first()?.data.partition.as_ref()?.spec.keys;
        keys.iter().find_map(|key| {
            let at = columns.iter().position(|it| it.id == key.column && has_stable_hash(it))?;
            let holds = matches!(key.transform, Transform::Bucket(_))
                && inlined.iter().all(|batch| batch.rows == 0)
                && files.iter().all(|file| bucket_of(file, key).is_some());
            holds.then_some((at, key))
        })
    }
}

/// NULL counts as of the first bucket. An imported file's keys are only its path's word.
fn bucket_of(file: &LiveFile, key: &PartitionKey) -> Option<u32> {
    let partition = file.data.partition.as_ref().filter(|_| file.data.mapping.is_none())?;
    let value = partition.values.get(partition.spec.keys.iter().position(|own| own == key)?)?;
    value.as_ref().map_or(Some(0), |text| text.parse().ok())
}
