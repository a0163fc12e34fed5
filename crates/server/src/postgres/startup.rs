//! From a new socket to a client that has shown the secret.

use std::cell::Cell;
use std::io;
use std::net::TcpStream;
use std::rc::Rc;
use std::time::Instant;

use bytes::BufMut;
use pgwire::api::auth::Password;
use pgwire::api::auth::sasl::scram::{SCRAM_ITERATIONS, ScramServerAuth, gen_salted_password};
use rustls::{ServerConnection, StreamOwned};

use super::Service;
use super::failure::{Failure, Outcome, code, fatal};
use super::socket::ClientSocket;
use super::wire::{Body, Wire, malformed, put_text};
use crate::{HANDSHAKE_TIME, Shared};
use thalweg_net::random_bytes;

const CANCEL_REQUEST: i32 = 80_877_102;
const TLS_REQUEST: i32 = 80_877_103;
const GSS_REQUEST: i32 = 80_877_104;
const MOST_STARTUP_BYTES: usize = 10_000;

const SCRAM: &str = "SCRAM-SHA-256";
/// The same, bound to the server's certificate.
const SCRAM_PLUS: &str = "SCRAM-SHA-256-PLUS";

pub struct Credentials {
    salt: Vec<u8>,
    salted: Vec<u8>,
    scram: ScramServerAuth,
    mechanisms: &'static [&'static str],
}

impl Credentials {
    pub fn new(shared: &Shared) -> Credentials {
        let salt = random_bytes::<16>().to_vec();
        let salted = gen_salted_password(shared.secret.reveal(), &salt, SCRAM_ITERATIONS);
        let mut scram = ScramServerAuth::new();
        let tls = shared.tls.as_ref();
        let can_bind =
            tls.is_some_and(|tls| scram.configure_certificate(&tls.certificates).is_ok());
        let mechanisms: &[_] = if can_bind { &[SCRAM_PLUS, SCRAM] } else { &[SCRAM] };
        Credentials { salt, salted, scram, mechanisms }
    }
}

pub type Parameters = Vec<(String, String)>;

/// Returns the parameters that the client starts with. One that fails has been told why.
pub fn greet(stream: &TcpStream, service: &Service) -> Outcome<(Wire, Parameters)> {
    stream.set_nonblocking(false)?;
    let deadline = Rc::new(Cell::new(Some(Instant::now() + HANDSHAKE_TIME)));
    let socket = ClientSocket::new(stream.try_clone()?, deadline.clone());
    let mut wire = Wire::new(Box::new(socket), MOST_STARTUP_BYTES);
    let mut is_encrypted = false;
    let startup = loop {
        let packet = wire.receive_untagged()?;
        let mut body = Body(&packet);
        match (body.i32()?, &service.shared.tls) {
            (CANCEL_REQUEST, _) => {
                service.clients.cancel(body.i32()?, body.0);
                return Err(Failure::Disconnected);
            }
            (TLS_REQUEST, Some(tls)) if !is_encrypted => {
                wire.send_byte(b'S')?;
                let tls = ServerConnection::new(tls.config.clone()).map_err(io::Error::other)?;
                let socket = StreamOwned::new(tls, wire.into_socket()?);
                (wire, is_encrypted) = (Wire::new(Box::new(socket), MOST_STARTUP_BYTES), true);
            }
            (TLS_REQUEST | GSS_REQUEST, _) => wire.send_byte(b'N')?,
            _ => break packet,
        }
    };

    match log_in(&mut wire, Body(&startup), is_encrypted, service) {
        Ok(parameters) => {
            deadline.set(None);
            stream.set_read_timeout(None)?;
            wire.most_bytes = service.shared.most_request_bytes;
            Ok((wire, parameters))
        }
        Err(Failure::Statement(report) | Failure::Fatal(report)) => {
            report.send(&mut wire, "FATAL");
            wire.flush()?;
            Err(Failure::Disconnected)
        }
        Err(gone) => Err(gone),
    }
}

fn log_in(
    wire: &mut Wire,
    mut startup: Body,
    is_encrypted: bool,
    service: &Service,
) -> Outcome<Parameters> {
    let (major, minor) = (startup.i16()?, startup.i16()?);
    if major != 3 {
        return Err(fatal(code::NOT_SUPPORTED, "only version 3 of the protocol is supported"));
    }
    if service.shared.tls.is_some() && !is_encrypted {
        return Err(fatal(code::NOT_AUTHORIZED, "this server requires TLS"));
    }
    let mut parameters = Parameters::new();
    while let name @ [_, ..] = startup.text()?.as_bytes() {
        parameters.push((String::from_utf8_lossy(name).into(), startup.text()?.into()));
    }
    let extensions: Vec<_> = parameters.extract_if(.., |it| it.0.starts_with("_pq_.")).collect();
    if minor != 0 || !extensions.is_empty() {
        wire.send(b'v', |out| {
            out.put_i32(3 << 16);
            out.put_i32(extensions.len() as i32);
            extensions.iter().for_each(|(name, _)| put_text(out, name));
        });
    }
    authenticate(wire, &service.credentials).map(|()| parameters)
}

fn authenticate(wire: &mut Wire, credentials: &Credentials) -> Outcome {
    const OK: i32 = 0;
    const OFFER: i32 = 10;
    const CHALLENGE: i32 = 11;
    const VERDICT: i32 = 12;
    let send = |wire: &mut Wire, step: i32, data: &str| {
        wire.send(b'R', |out| {
            out.put_i32(step);
            out.put_slice(data.as_bytes());
        });
    };
    let exchange = |wire: &mut Wire, step: i32, data: &str| {
        send(wire, step, data);
        wire.flush()?;
        let (tag, answer) = wire.receive()?;
        (tag == b'p').then_some(answer).ok_or_else(malformed)
    };
    let refused = |_| fatal(code::WRONG_PASSWORD, "password authentication failed");

    let Credentials { salt, salted, scram, mechanisms } = credentials;
    let answer = exchange(wire, OFFER, &(mechanisms.join("\0") + "\0\0"))?;
    let mut answer = Body(&answer);
    let (mechanism, first) = (answer.text()?, answer.value()?.unwrap_or_default());
    // A client that could bind, and believes that we cannot, has been lied to on the way.
    let was_misled = first.starts_with(b"y") && mechanisms.contains(&SCRAM_PLUS);
    let binds = first.starts_with(b"p=tls-server-end-point,");
    if !mechanisms.contains(&mechanism) || was_misled || binds != (mechanism == SCRAM_PLUS) {
        return Err(malformed());
    }
    let password = Password::new(Some(salt.clone()), salted.clone());
    let (challenge, waiting) = scram.on_client_first_message(first, password).map_err(refused)?;
    let proof = exchange(wire, CHALLENGE, &challenge)?;
    send(wire, VERDICT, &waiting.on_client_final_message(&proof).map_err(refused)?);
    send(wire, OK, "");
    Ok(())
}
