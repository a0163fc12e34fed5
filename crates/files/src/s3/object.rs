//! Requests about one object, or about those under one prefix.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, WriteMultipart};
use thalweg_exec::Interrupt;
use thalweg_net::wait;
use thalweg_plan::{Error, Result, bail, error};

use super::{SCHEMES, Secrets};
use crate::access::{Access, AccessPolicy, io_error};

/// A larger file goes up in parts of this size, a few at a time.
const PART_BYTES: u64 = 8 << 20;
const PARTS_AT_ONCE: usize = 4;

/// TUNING: fetching a gap this long takes less than another request.
const JOINED_GAP: u64 = 512 << 10;

/// A URL that has passed the policy, with the client that reaches it.
#[derive(Clone)]
pub(crate) struct Object {
    client: Arc<AmazonS3>,
    /// The URL up to the slash after the bucket.
    root: Arc<str>,
    key: Key,
}

/// An object that exists.
pub(crate) struct Listed {
    pub object: Object,
    pub len: u64,
    pub tag: Option<String>,
    pub modified_micros: i64,
}

impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.url())
    }
}

impl PartialEq for Object {
    /// Under other credentials it is another object, so that no cache outlives a permission.
    fn eq(&self, other: &Object) -> bool {
        Arc::ptr_eq(&self.client, &other.client) && self.key == other.key
    }
}

impl Object {
    /// Percent signs in a URL are part of the name.
    pub fn at(
        url: &str,
        secrets: &Secrets,
        policy: &AccessPolicy,
        access: Access,
    ) -> Result<Object> {
        let Some(scheme) = SCHEMES.iter().find(|scheme| url.starts_with(**scheme)) else {
            let scheme = url.split("://").next().unwrap_or_default();
            bail!(NotImplemented, "{url}: access over {scheme} is not supported");
        };
        policy.check(url.as_ref(), access)?;
        let rest = &url[scheme.len()..];
        let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-._".contains(letter);
        if !bucket.starts_with(|it: char| it.is_ascii_alphanumeric())
            || !bucket.chars().all(is_in_name)
        {
            bail!(InvalidInput, "{url}: \"{bucket}\" is not the name of a bucket");
        }
        let allow = |endpoint: &str| {
            let endpoint = url::Url::parse(endpoint).map_err(io_error)?;
            policy.check_host(endpoint.host_str().unwrap_or_default())
        };
        Ok(Object {
            key: Key::parse(key).map_err(|cause| error!(InvalidInput, "{url}: {cause}"))?,
            client: secrets.client(url, bucket, allow).map_err(|error| error.within(url))?,
            root: format!("{scheme}{bucket}/").into(),
        })
    }

    pub fn url(&self) -> String {
        format!("{}{}", self.root, self.key)
    }

    pub fn is_bucket(&self) -> bool {
        self.key.as_ref().is_empty()
    }

    /// The object at a relative path under this prefix.
    pub fn join(&self, relative: &str) -> Result<Object> {
        let key = Key::parse(format!("{}/{relative}", self.key)).map_err(io_error)?;
        Ok(Object { key, ..self.clone() })
    }

    /// `None` if there is no such object.
    pub fn head(&self, interrupt: &Interrupt) -> Result<Option<Listed>> {
        wait(interrupt, async {
            match self.client.head(&self.key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|found| Some(self.listed(found))).map_err(explain),
            }
        })
    }

    /// All objects under this prefix, in order of name.
    pub fn list(&self, interrupt: &Interrupt) -> Result<Vec<Listed>> {
        let listing =
            async { self.client.list(Some(&self.key)).try_collect().await.map_err(explain) };
        let mut found: Vec<ObjectMeta> = wait(interrupt, listing)?;
        found.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(found.into_iter().map(|found| self.listed(found)).collect())
    }

    fn listed(&self, found: ObjectMeta) -> Listed {
        Listed {
            object: Object { key: found.location, ..self.clone() },
            len: found.size,
            tag: found.e_tag,
            modified_micros: found.last_modified.timestamp_micros(),
        }
    }

    /// Fetches stretches all at once. Given a `tag`, fails unless the object still has it.
    pub fn fetch(
        &self,
        ranges: &[Range<u64>],
        tag: Option<&str>,
        interrupt: &Interrupt,
    ) -> Result<Vec<Bytes>> {
        let fetch = |range: Range<u64>| async move {
            let options = GetOptions::new().with_range(Some(range.clone())).with_if_match(tag);
            let response = self.client.get_opts(&self.key, options).await.map_err(explain)?;
            let bytes = response.bytes().await.map_err(explain)?;
            if bytes.len() as u64 != range.end - range.start {
                bail!(Io, "the object is cut short: it has no bytes {range:?}");
            }
            Ok(bytes)
        };
        wait(interrupt, object_store::coalesce_ranges(ranges, fetch, JOINED_GAP))
    }

    /// Stores a local file as this object, which appears whole or not at all.
    pub fn upload(&self, local: &std::path::Path, interrupt: &Interrupt) -> Result<()> {
        let file = File::open(local).map_err(io_error)?;
        let next_part = || {
            let mut part = Vec::new();
            (&file).take(PART_BYTES).read_to_end(&mut part).map_err(io_error)?;
            Ok::<_, Error>(Bytes::from(part))
        };
        if file.metadata().map_err(io_error)?.len() <= PART_BYTES {
            let whole = next_part()?.into();
            return wait(interrupt, async {
                self.client.put(&self.key, whole).await.map(drop).map_err(explain)
            });
        }
        let upload =
            wait(interrupt, async { self.client.put_multipart(&self.key).await.map_err(explain) })?;
        let mut upload = WriteMultipart::new_with_chunk_size(upload, PART_BYTES as usize);
        let sent = wait(interrupt, async {
            while let Some(part) = Some(next_part()?).filter(|part| !part.is_empty()) {
                upload.wait_for_capacity(PARTS_AT_ONCE).await.map_err(explain)?;
                upload.put(part);
            }
            upload.wait_for_capacity(0).await.map_err(explain)
        });
        // An upload that is neither finished nor aborted would keep its parts for ever.
        wait(&Interrupt::default(), async {
            match sent {
                Ok(()) => upload.finish().await.map(drop).map_err(explain),
                Err(error) => upload.abort().await.map_or(Err(error.clone()), |()| Err(error)),
            }
        })
    }

    /// An object that is missing already is no error.
    pub fn remove_all(objects: &[Object]) -> Result<()> {
        for same in objects.chunk_by(|a, b| Arc::ptr_eq(&a.client, &b.client)) {
            let keys: Vec<_> = same.iter().map(|object| Ok(object.key.clone())).collect();
            let removal = async {
                let removed =
                    same[0].client.delete_stream(Box::pin(futures_util::stream::iter(keys)));
                removed.try_collect::<Vec<_>>().await.map_err(explain)
            };
            wait(&Interrupt::default(), removal).map_err(|error| error.within(&same[0].root))?;
        }
        Ok(())
    }
}

/// A refusal's own text is left out, since servers quote the key's id and token in it.
fn explain(cause: object_store::Error) -> Error {
    use object_store::Error::*;
    let refused = || {
        error!(Io, "the store refused access").with_hint(
            "check the keys and the region, as given by CREATE SECRET or AWS_* variables",
        )
    };
    let text = cause.to_string();
    // Only the innermost error says why a request could not be sent.
    let causes = std::iter::successors(Some(&cause as &dyn std::error::Error), |it| it.source());
    let root = causes.last().map(|root| root.to_string()).filter(|root| !text.contains(root));
    match cause {
        NotFound { .. } => error!(Io, "there is no such object or bucket"),
        Precondition { .. } => error!(Io, "the file changed while the statement was reading it"),
        PermissionDenied { .. } | Unauthenticated { .. } => refused(),
        _ if text.contains("403 Forbidden") => refused(),
        _ if text.contains("NoSuchBucket") => error!(Io, "there is no such bucket"),
        _ if !text.contains('<') => {
            error!(Io, "{text}{}", root.map_or(String::new(), |it| format!(": {it}")))
        }
        _ => {
            let (before, body) = text.split_once('<').unwrap_or((&text, ""));
            let code = body.split_once("Code>").and_then(|(_, rest)| rest.split('<').next());
            error!(Io, "{before}{}", code.unwrap_or_default())
        }
    }
}
