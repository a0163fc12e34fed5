//! One client's state, and the loop over its messages.

use std::collections::HashMap;
use std::net::TcpStream;
use std::rc::Rc;
use std::sync::atomic::Ordering::SeqCst;

use bytes::BufMut;
use thalweg::{Connection, Interrupter, TransactionState};

use super::clients::Client;
use super::command::Command;
use super::extended::Prepared;
use super::failure::{Failure, Outcome, Report, code, fatal};
use super::portal::Portal;
use super::startup::{self, Parameters};
use super::transactions::Transactions;
use super::variables::Variables;
use super::wire::{Body, Wire, malformed};
use super::{Service, catalog};

pub struct Session<'a> {
    pub service: &'a Service,
    pub wire: Wire,
    pub connection: Connection,
    pub interrupter: Interrupter,
    pub variables: Variables,
    pub transactions: Transactions,
    pub statements: HashMap<String, Rc<Prepared>>,
    /// Cursors are among them.
    pub portals: HashMap<String, Portal>,
    pub user: String,
}

pub fn run(stream: TcpStream, service: &Service) -> Outcome {
    let (wire, parameters) = startup::greet(&stream, service)?;
    let connection = service.shared.connect();
    let interrupter = connection.interrupter();
    let seat = service.clients.admit(stream, interrupter.clone(), service.shared.most_connections);
    let (variables, transactions, statements, portals, user) = Default::default();
    let mut session = Session {
        service,
        wire,
        connection,
        interrupter,
        variables,
        transactions,
        statements,
        portals,
        user,
    };
    let end = match &seat {
        Some(seat) => {
            session.start(&seat.client, parameters).and_then(|()| session.serve(&seat.client))
        }
        None => Err(fatal(code::TOO_MANY_CONNECTIONS, "the server has too many clients already")),
    };
    match end {
        _ if service.shared.is_stopping() => {
            Report::new(code::SHUTDOWN, "the server is shutting down")
                .send(&mut session.wire, "FATAL")
        }
        Err(Failure::Fatal(report) | Failure::Statement(report)) => {
            report.send(&mut session.wire, "FATAL")
        }
        Ok(()) | Err(Failure::Disconnected) => {}
    }
    let flushed = session.wire.flush();
    // A shutdown waits for the seat, and so for the rollback.
    drop(session);
    Ok(flushed?)
}

impl Session<'_> {
    fn start(&mut self, client: &Client, parameters: Parameters) -> Outcome {
        for (name, value) in parameters {
            match &*name.to_ascii_lowercase() {
                "user" => self.user = value,
                // Drivers send their machine's zone unasked, and heed the one that is reported.
                "database" | "timezone" => {}
                "options" => {
                    let settings = value.split_whitespace().filter(|word| *word != "-c");
                    for setting in settings.map(|it| it.trim_start_matches("-c").trim_matches('-'))
                    {
                        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
                        self.start_with(name, value)?;
                    }
                }
                name => self.start_with(name, &value)?,
            }
        }
        catalog::install(&mut self.connection, &self.service.oids, &self.user, client.id)?;
        self.variables.report(&mut self.wire, None);
        self.wire.send(b'K', |out| {
            out.put_i32(client.id);
            out.put_slice(&client.key);
        });
        self.ready()
    }

    fn start_with(&mut self, name: &str, value: &str) -> Outcome {
        if Variables::find(name).is_some_and(|name| name != "search_path") {
            return self.variables.set(name, Some(value));
        }
        let set = format!("SET {} = {}", thalweg::quoted_name(name), catalog::literal(value));
        Ok(self.connection.execute(&set)?)
    }

    fn serve(&mut self, client: &Client) -> Outcome {
        // After an error, the extended protocol skips all up to the next Sync.
        let mut is_skipping = false;
        while !self.service.shared.is_stopping() {
            let (tag, body) = self.wire.receive()?;
            let body = Body(&body);
            client.is_busy.store(true, SeqCst);
            let outcome = match tag {
                b'X' => break,
                b'S' => Ok(()),
                _ if is_skipping => Ok(()),
                b'Q' => self.simple_query(body),
                b'P' => self.parse(body),
                b'B' => self.bind(body),
                b'D' => self.describe(body),
                b'E' => self.execute(body),
                b'C' => self.close(body),
                b'H' => self.wire.flush().map_err(Failure::from),
                // What is left of a COPY that has failed.
                b'd' | b'c' | b'f' => Ok(()),
                _ => Err(malformed()),
            };
            let ends_round = tag == b'S' || (tag == b'Q' && !is_skipping);
            let outcome =
                outcome.and_then(|()| if ends_round { self.end_implicit() } else { Ok(()) });
            client.is_busy.store(false, SeqCst);
            is_skipping |= self.recover(outcome)?;
            if ends_round {
                is_skipping = false;
                self.ready()?;
            }
            self.wire.flush_if_full()?;
        }
        Ok(())
    }

    /// Reports a statement's failure, and says whether there was one.
    fn recover(&mut self, outcome: Outcome) -> Outcome<bool> {
        match outcome {
            Err(Failure::Statement(report)) if !self.service.shared.is_stopping() => {
                self.abort()?;
                report.send(&mut self.wire, "ERROR");
                self.wire.flush()?;
                Ok(true)
            }
            other => other.map(|()| false),
        }
    }

    fn ready(&mut self) -> Outcome {
        let status = match self.connection.transaction_state() {
            TransactionState::None => b'I',
            TransactionState::Open => b'T',
            TransactionState::Aborted => b'E',
        };
        if status == b'I' {
            self.portals.retain(|_, portal| portal.is_held);
        }
        self.wire.send(b'Z', |out| out.push(status));
        Ok(self.wire.flush()?)
    }

    /// Nothing runs unless all statements parse, and together they are one transaction.
    fn simple_query(&mut self, mut body: Body) -> Outcome {
        let script = body.text()?;
        let (mut commands, mut read, mut characters) = (Vec::new(), 0, 0);
        for span in thalweg::split(script) {
            characters += script[read..span.start].chars().count();
            read = span.start;
            commands.push(Command::parse(&script[span.start..span.end], characters)?);
        }
        if commands.is_empty() {
            commands.push(Command::Empty);
        }
        let is_alone = commands.len() == 1;
        for command in commands {
            let mut portal = Portal::new(Prepared::simple(command), Vec::new(), Vec::new());
            self.run(&mut portal, is_alone)?;
            portal.describe_rows(&mut self.wire)?;
            self.deliver(&mut portal, None)?;
        }
        Ok(())
    }
}
