//! A store at some distance: a relay on loopback, in front of the tests' S3 server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

pub struct Relay {
    /// The options of a secret that leads through it.
    pub account: String,
    sent: Arc<AtomicUsize>,
}

impl Relay {
    /// Holds back for `delay` whatever clients send.
    pub fn start(delay: Duration) -> Relay {
        let account = super::s3::account();
        let server = account.split('\'').nth(1).expect("the endpoint comes first").to_string();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let account = account.replace(&server, &listener.local_addr().unwrap().to_string());
        let relay = Relay { account, sent: Arc::default() };
        let sent = relay.sent.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (server, sent) = (TcpStream::connect(&server).unwrap(), sent.clone());
                let (answers, asker) = (server.try_clone().unwrap(), client.try_clone().unwrap());
                thread::spawn(move || forward(answers, asker, |_| {}));
                thread::spawn(move || {
                    forward(client, server, |bytes| {
                        sent.fetch_add(bytes, SeqCst);
                        thread::sleep(delay);
                    })
                });
            }
        });
        relay
    }

    /// Whether any client has sent anything since the last call.
    pub fn was_asked(&self) -> bool {
        self.sent.swap(0, SeqCst) > 0
    }
}

fn forward(mut from: TcpStream, mut to: TcpStream, before_each: impl Fn(usize)) -> io::Result<()> {
    to.set_nodelay(true)?;
    let mut buffer = vec![0; 1 << 20];
    while let length @ 1.. = from.read(&mut buffer)? {
        before_each(length);
        to.write_all(&buffer[..length])?;
    }
    to.shutdown(Shutdown::Write)
}
