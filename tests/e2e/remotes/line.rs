//! A relay on loopback that counts bytes, and can stall after some, so that a test can cut a transfer in its middle.

use crate::support::wait_until;
use parking_lot::Mutex;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;

#[derive(Default)]
struct State {
    carried: usize,
    limit: Option<usize>,
    /// Each cut ends the connections from before it.
    cuts: usize,
}

pub struct Line {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

fn carry(mut from: TcpStream, mut to: TcpStream, state: &Mutex<State>) {
    let (cuts, mut block) = (state.lock().cuts, vec![0; 64 << 10]);
    while let Ok(length @ 1..) = from.read(&mut block) {
        wait_until("the line is free", || {
            let state = state.lock();
            state.cuts != cuts || state.limit.is_none_or(|limit| state.carried < limit)
        });
        if state.lock().cuts != cuts {
            break;
        }
        state.lock().carried += length;
        if to.write_all(&block[..length]).is_err() {
            break;
        }
    }
    let _ = (to.shutdown(Shutdown::Both), from.shutdown(Shutdown::Both));
}

impl Line {
    pub fn to(server_port: u16) -> Self {
        let (listener, state) = (
            TcpListener::bind("127.0.0.1:0").unwrap(),
            Arc::<Mutex<State>>::default(),
        );
        let line = Self {
            port: listener.local_addr().unwrap().port(),
            state: state.clone(),
        };
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                let Ok(far) = TcpStream::connect(("127.0.0.1", server_port)) else {
                    continue;
                };
                for (from, to) in [
                    (near.try_clone().unwrap(), far.try_clone().unwrap()),
                    (far, near),
                ] {
                    let state = state.clone();
                    std::thread::spawn(move || carry(from, to, &state));
                }
            }
        });
        line
    }

    /// Counts from nothing again.
    pub fn stall_after(&self, bytes: usize) {
        let mut state = self.state.lock();
        (state.carried, state.limit) = (0, Some(bytes));
    }

    pub fn wait_until_stalled(&self) {
        wait_until("the line stalls", || self.is_stalled());
    }

    fn is_stalled(&self) -> bool {
        let state = self.state.lock();
        state.limit.is_some_and(|limit| state.carried >= limit)
    }

    /// Drops every connection, carries new ones freely, and counts from nothing again.
    pub fn cut(&self) {
        let mut state = self.state.lock();
        *state = State {
            cuts: state.cuts + 1,
            ..State::default()
        };
    }

    pub fn carried(&self) -> usize {
        self.state.lock().carried
    }
}
