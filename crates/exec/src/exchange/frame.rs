//! What processes send each other. Both ends have the same build, and have shown the same token.
//!
//! Rows keep the form that they spill in: narrow integers, and dictionary codes. A message starts
//! with words that give its kind and sizes.

use serde::{Deserialize, Serialize};
use thalweg_plan::{Error, ErrorKind, Result, error};
use thalweg_vector::{Batch, Buffer};

use crate::TaskReport;
use crate::memory::spill::codec::{ALIGNMENT, Decoder, encode};

const ROWS: u64 = 0;
const LAST: u64 = 1;

pub enum Frame {
    /// For [`decode_rows`].
    Rows(Buffer),
    Last(Last),
}

/// How a sender ends.
#[derive(Serialize, Deserialize)]
pub enum Last {
    Finished {
        /// The receiver's number, and how many frames of rows it was sent.
        to: usize,
        frames: u64,
        reports: Vec<TaskReport>,
    },
    Failed {
        kind: ErrorKind,
        message: String,
        hint: Option<String>,
        /// Whether a transport is to blame.
        is_disruption: bool,
    },
}

impl Last {
    pub fn failure(error: &Error, is_disruption: bool) -> Last {
        let (message, hint) = (error.message().into(), error.hint().map(String::from));
        Last::Failed { kind: error.kind(), message, hint, is_disruption }
    }

    pub fn encode(&self) -> Result<Buffer> {
        Ok(Buffer::from_vec([&LAST.to_ne_bytes(), to_json(self)?.as_bytes()].concat()))
    }
}

impl Frame {
    pub fn read(bytes: Buffer) -> Result<Frame> {
        match word(&bytes, 0)? {
            ROWS => Ok(Frame::Rows(bytes)),
            _ => from_json(&bytes[size_of::<u64>()..]).map(Frame::Last),
        }
    }
}

pub fn encode_rows(batch: &Batch) -> Buffer {
    let mut bytes = Vec::with_capacity(batch.used_bytes() + 64 * (1 + batch.columns.len()));
    bytes.extend_from_slice(bytemuck::cast_slice(&[ROWS, batch.rows as u64]));
    batch.columns.iter().for_each(|column| encode(column, &mut bytes));
    Buffer::from_vec(bytes)
}

pub fn decode_rows(frame: &Buffer, columns: usize) -> Result<Batch> {
    let (rows, mut body) = (word(frame, 1)? as usize, frame.slice(ALIGNMENT));
    if !body.as_ptr().cast::<i128>().is_aligned() {
        body = Buffer::from_slice_ref(&*body);
    }
    let mut decoder = Decoder::new(body);
    Ok(Batch::new((0..columns).map(|_| decoder.vector()).collect(), rows))
}

/// Several messages as one.
pub fn pack<'a>(messages: impl IntoIterator<Item = &'a [u8]>) -> Buffer {
    let mut bytes = Vec::new();
    for message in messages {
        bytes.extend_from_slice(&(message.len() as u64).to_ne_bytes());
        bytes.extend_from_slice(message);
    }
    Buffer::from_vec(bytes)
}

pub fn unpack(mut bytes: Buffer) -> Result<Vec<Buffer>> {
    let mut messages = Vec::new();
    while !bytes.is_empty() {
        let (length, rest) = (word(&bytes, 0)? as usize, bytes.slice(size_of::<u64>()));
        rest.get(..length).ok_or_else(cut_short)?;
        messages.push(rest.slice_with_length(0, length));
        bytes = rest.slice(length);
    }
    Ok(messages)
}

pub fn to_json(content: &impl Serialize) -> Result<String> {
    serde_json::to_string(content)
        .map_err(|cause| error!(Internal, "cannot write a message: {cause}"))
}

pub fn from_json<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Result<T> {
    serde_json::from_slice(text).map_err(|cause| error!(Internal, "cannot read a message: {cause}"))
}

fn word(bytes: &[u8], at: usize) -> Result<u64> {
    bytes.as_chunks().0.get(at).copied().map(u64::from_ne_bytes).ok_or_else(cut_short)
}

pub fn cut_short() -> Error {
    error!(Internal, "a message is cut short")
}
