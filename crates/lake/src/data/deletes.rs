//! Delete files, which list positions in one data file.

use std::sync::Arc;

use roaring::RoaringTreemap;
use thalweg_exec::{Interrupt, QueryContext};
use thalweg_files::{Files, ParquetEncoding, for_each_chunk};
use thalweg_plan::{DataType, Field, Result, Value, bail, error};
use thalweg_vector::{Batch, Ints, Vector};

use super::columns::{position_named, position_of};
use super::new_path;
use super::writer::SNAPSHOT_ID_NAME;
use crate::model::{ColumnId, DataFile, DeleteFile, SNAPSHOT_ID_FIELD, SnapshotId};

const PATH_FIELD: ColumnId = 2_147_483_646;
const POSITION_FIELD: ColumnId = 2_147_483_645;

/// Each deleted position, with the snapshot that deleted it.
pub fn read_deletes(
    files: &Files,
    file: &DeleteFile,
    query: &Arc<QueryContext>,
) -> Result<Vec<(u64, SnapshotId)>> {
    if file.is_bitmap {
        let bytes = files.read_stored(&file.path, file.bytes, &query.interrupt)?;
        let positions = parse_bitmap(&bytes).map_err(|error| error.within(&file.path))?;
        query
            .memory
            .reservation("a delete file")
            .grow((positions.len() as usize).saturating_mul(16))?;
        return Ok(positions.iter().map(|position| (position, file.begin_snapshot)).collect());
    }
    let opened = files.open_stored(&file.path, file.bytes, &query.interrupt)?;
    let fields = opened.fields();
    let is_number = |&at: &usize| fields[at].ty == DataType::BigInt;
    let positions = position_of(&fields, POSITION_FIELD).or(position_named(&fields, "pos"));
    let Some(positions) = positions.filter(is_number) else {
        bail!(InvalidInput, "{}: not a delete file: it has no positions", file.path);
    };
    let snapshots = position_of(&fields, SNAPSHOT_ID_FIELD).filter(is_number);
    let columns: Vec<usize> = [positions].into_iter().chain(snapshots).collect();
    let mut deletes = Vec::new();
    for_each_chunk(opened, &columns, query, |batch, _| {
        let numbers: Vec<_> = batch.columns.iter().map(Vector::ints).collect();
        let snapshot = |row| numbers.get(1).map_or(file.begin_snapshot, |it| it.get(row) as i64);
        let rows = batch.columns[0].valid_rows();
        rows.for_each(|row| deletes.push((numbers[0].get(row) as u64, snapshot(row))));
        Ok(())
    })?;
    Ok(deletes)
}

/// A deletion vector: a length, a mark, a roaring bitmap and a checksum.
fn parse_bitmap(bytes: &[u8]) -> Result<RoaringTreemap> {
    const MARK: &[u8] = &[0xd1, 0xd3, 0x39, 0x64];
    let parts = bytes.split_first_chunk().and_then(|(len, rest)| {
        let (body, checksum) = rest.split_at_checked(u32::from_be_bytes(*len) as usize)?;
        Some((body, body.strip_prefix(MARK)?, u32::from_be_bytes(checksum.try_into().ok()?)))
    });
    let Some((body, bitmap, checksum)) = parts else {
        bail!(NotImplemented, "not a deletion vector of DuckLake 1.0");
    };
    let mut sum = flate2::Crc::new();
    sum.update(body);
    if sum.sum() != checksum {
        bail!(InvalidInput, "the deletion vector does not match its checksum");
    }
    RoaringTreemap::deserialize_from(bitmap)
        .map_err(|cause| error!(InvalidInput, "the deletion vector is damaged: {cause}"))
}

/// Writes and syncs a delete file for `data`. The positions must be in order, and `snapshots` has
/// one for each.
pub fn write_deletes(
    files: &Files,
    folder: &str,
    data: &DataFile,
    positions: &[u64],
    snapshots: Option<&[SnapshotId]>,
) -> Result<DeleteFile> {
    let path_column =
        Vector::constant(&DataType::Varchar, &Value::text(&data.path), positions.len());
    let numbers = |numbers: Vec<i64>| Vector::from(Ints::measured(numbers));
    let mut columns = vec![path_column, numbers(positions.iter().map(|&it| it as i64).collect())];
    let mut fields =
        vec![Field::new("file_path", DataType::Varchar), Field::new("pos", DataType::BigInt)];
    if let Some(snapshots) = snapshots {
        columns.push(numbers(snapshots.to_vec()));
        fields.push(Field::new(SNAPSHOT_ID_NAME, DataType::BigInt));
    }
    let encoding =
        ParquetEncoding::new(fields, &[PATH_FIELD, POSITION_FIELD, SNAPSHOT_ID_FIELD], &[])?;
    let path = [new_path(folder, "-delete")];
    let write = || {
        let (draft, output) = files.draft(&path[0])?;
        let written = encoding.write_file(output, &Batch::new(columns, positions.len()));
        written.map_err(|error| error.within(&path[0]))?;
        let file = files.publish(draft, &Interrupt::default())?;
        files.sync(&path).map(|()| file)
    };
    // The first error is the one to report.
    let file = write().inspect_err(|_| _ = files.remove(&path))?;
    let snapshots = snapshots.unwrap_or_default().iter().copied();
    let [path] = path;
    Ok(DeleteFile {
        path,
        rows: positions.len() as u64,
        bytes: file.byte_len(),
        footer_bytes: Some(file.footer_len()),
        begin_snapshot: snapshots.clone().min().unwrap_or(crate::model::UNCOMMITTED),
        partial_max: snapshots.max(),
        ..DeleteFile::default()
    })
}
