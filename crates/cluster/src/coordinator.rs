//! A database's workers, and which of them answer.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use datafusion_distributed::GetWorkerInfoRequest;
use futures_util::future::join_all;
use parking_lot::Mutex;
use thalweg::plan::{Locality, bail, error};
use thalweg::workers::{
    Cluster, ClusterOptions, Frames, Interrupt, Member, Stage, build_signature,
};
use thalweg::{Error, Result};
use thalweg_net::{Secret, runtime, wait};
use url::Url;

use crate::channels::{Channels, address_of, parse_address};
use crate::clients::WRONG_TOKEN;
use crate::launch::launch;
use crate::nodes::frames;
use crate::{Greeting, transport_error};

struct Workers {
    channels: Channels,
    /// By address, so that coordinators agree on who reads what, in whichever order they were told.
    peers: Vec<Arc<Peer>>,
}

struct Peer {
    url: Url,
    /// `None` while it is lost.
    locality: Mutex<Option<Locality>>,
    is_being_sought: AtomicBool,
}

/// For [`Database::enable_workers`](thalweg::Database::enable_workers). All workers must answer.
pub fn connect(options: &ClusterOptions) -> Result<Arc<dyn Cluster>> {
    let urls = options.addresses.split(',').map(|text| parse_address(text.trim()));
    let mut urls = urls.collect::<Result<Vec<_>>>()?;
    urls.sort_by_key(address_of);
    if let Some(same) = urls.windows(2).find(|pair| address_of(&pair[0]) == address_of(&pair[1])) {
        bail!(InvalidInput, "{} is named twice", address_of(&same[0]));
    }
    let given = options.token.clone().map(Secret::new).transpose()?;
    let Some(secret) = given.map_or_else(Secret::from_environment, |it| Ok(Some(it)))? else {
        let hint = format!("give it in {}, or by SET worker_token", Secret::VARIABLE);
        return Err(error!(Permission, "workers need their token").with_hint(hint));
    };
    let channels =
        Channels::new(&secret, options.authorities.clone(), options.timeout(), |_| Ok(()));
    let peer = |url| Arc::new(Peer { url, locality: None.into(), is_being_sought: false.into() });
    let workers = Workers { channels, peers: urls.into_iter().map(peer).collect() };
    workers.greet_all(&Interrupt::default())?.into_iter().collect::<Result<()>>()?;
    Ok(Arc::new(workers))
}

impl Workers {
    fn greet_all(&self, interrupt: &Interrupt) -> Result<Vec<Result<()>>> {
        let greetings = self.peers.iter().map(|peer| peer.greet(&self.channels));
        wait(interrupt, async { Ok(join_all(greetings).await) })
    }

    /// Lets a lost worker that has come back take part in later queries. No query waits for it.
    fn seek(&self, peer: &Arc<Peer>) {
        let Ok(runtime) = runtime() else { return };
        if !peer.is_being_sought.swap(true, Relaxed) {
            let (peer, channels) = (peer.clone(), self.channels.clone());
            runtime.spawn(async move {
                let _ = peer.greet(&channels).await;
                peer.is_being_sought.store(false, Relaxed);
            });
        }
    }
}

impl Peer {
    async fn greet(&self, channels: &Channels) -> Result<()> {
        let answer = tokio::time::timeout(channels.timeout, self.ask(channels)).await;
        let answer =
            answer.unwrap_or_else(|_| Err(error!(Io, "no answer in {:?}", channels.timeout)));
        *self.locality.lock() = answer.as_ref().ok().cloned();
        answer.map(drop).map_err(|error| error.within(format!("worker {}", address_of(&self.url))))
    }

    async fn ask(&self, channels: &Channels) -> Result<Locality> {
        let answer = channels.client(&self.url)?.get_worker_info(GetWorkerInfoRequest {}).await;
        let version = answer.map_err(|error| self.explain(transport_error(&error)))?.version;
        let Ok(Greeting { build, locality }) = serde_json::from_str(&version) else {
            bail!(InvalidInput, "it is not a worker of Thalweg's");
        };
        if build != build_signature() {
            bail!(InvalidInput, "its build is {build}, and this one is {}", build_signature());
        }
        Ok(locality)
    }

    /// What a connection says when only one end speaks TLS is of little help.
    fn explain(&self, error: Error) -> Error {
        match self.url.scheme() {
            _ if error.message() == WRONG_TOKEN => error,
            "https" => error.with_hint("if it runs without --tls-cert, write http://host:port"),
            _ => error.with_hint("if it runs with --tls-cert, write https://host:port"),
        }
    }
}

impl Cluster for Workers {
    fn size(&self) -> usize {
        self.peers.len()
    }

    fn members(&self) -> Vec<Member> {
        let member = |peer: &Arc<Peer>| {
            let locality = peer.locality.lock().clone();
            if locality.is_none() {
                self.seek(peer);
            }
            Some(Member { address: address_of(&peer.url), locality: locality? })
        };
        self.peers.iter().filter_map(member).collect()
    }

    fn roll_call(&self, interrupt: &Interrupt) -> Result<Vec<String>> {
        let answers = self.peers.iter().zip(self.greet_all(interrupt)?);
        Ok(answers.filter(|(_, it)| it.is_err()).map(|(peer, _)| address_of(&peer.url)).collect())
    }

    fn launch(&self, members: &[Member], stage: Stage) -> Result<Frames> {
        let urls = self.peers.iter().map(|peer| peer.url.clone());
        let urls = urls.filter(|url| members.iter().any(|it| it.address == address_of(url)));
        let _entered = runtime()?.enter();
        let batches = launch(stage, urls.collect(), self.channels.clone());
        batches.map(frames).map_err(|error| transport_error(&error))
    }
}

impl fmt::Debug for Workers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.peers.iter().map(|peer| peer.url.as_str())).finish()
    }
}
