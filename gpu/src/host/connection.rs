//! offgpu's end of the socket to one program's `libcuda.so`.

use std::{
    io::{self, BufWriter, Read, Write},
    os::unix::net::UnixStream,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    model::{HostUpdate, Piece},
    protocol,
};

pub(super) type Arguments = [u64; protocol::ARGUMENTS];

/// Requests that need no answer wait in the buffer, so that most calls take one round trip.
pub(super) struct Connection(BufWriter<UnixStream>);

impl Connection {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self(BufWriter::new(stream))
    }

    fn request(&mut self, request: u64, word: u64, length: usize) -> io::Result<()> {
        self.0.write_all(
            [request, word, length as u64]
                .map(u64::to_le_bytes)
                .as_flattened(),
        )
    }

    fn send(&mut self, request: u64, word: u64, bytes: &[u8]) -> io::Result<()> {
        self.request(request, word, bytes.len())?;
        self.0.write_all(bytes)
    }

    fn receive(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.0.flush()?;
        protocol::linger_until(|| self.has_event());
        self.0.get_mut().read_exact(bytes)
    }

    fn ask(&mut self, request: u64, word: u64, length: usize) -> io::Result<u64> {
        self.request(request, word, length)?;
        self.answer()
    }

    fn answer(&mut self) -> io::Result<u64> {
        let mut answer = [0; 8];
        self.receive(&mut answer)?;
        Ok(u64::from_le_bytes(answer))
    }

    pub(super) fn next_call(&mut self) -> io::Result<(String, Arguments)> {
        let mut message = [0; protocol::NAME_BYTES + 8 * protocol::ARGUMENTS];
        self.receive(&mut message)?;
        let (name, words) = message.split_at(protocol::NAME_BYTES);
        let arguments = std::array::from_fn(|index| u64::from_le_bytes(words.as_chunks().0[index]));
        Ok((
            String::from_utf8_lossy(name)
                .trim_end_matches('\0')
                .to_owned(),
            arguments,
        ))
    }

    pub(super) fn finish_call(&mut self, status: u32, is_idle: bool) -> io::Result<()> {
        self.request(protocol::RETURN, status.into(), is_idle.into())
    }

    pub(super) fn read(&mut self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.request(protocol::READ, address, bytes.len())?;
        self.receive(bytes)
    }

    pub(super) fn string(&mut self, address: u64) -> io::Result<String> {
        let mut bytes = vec![0; self.ask(protocol::MEASURE, address, 0)? as usize];
        self.read(address, &mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub(super) fn write(&mut self, address: u64, bytes: &[u8]) -> io::Result<()> {
        self.send(protocol::WRITE, address, bytes)
    }

    pub(super) fn update(
        &mut self,
        address: u64,
        size: usize,
        update: HostUpdate,
    ) -> io::Result<u64> {
        let (request, operands) = match update {
            HostUpdate::Add(addend) => (protocol::ADD, [addend, 0]),
            HostUpdate::AddFloat(addend) => (protocol::ADD_FLOAT, [addend, 0]),
            HostUpdate::CompareAndSwap { expected, new } => (protocol::SWAP, [expected, new]),
        };
        self.request(request, address, size)?;
        self.0
            .write_all(operands.map(u64::to_le_bytes).as_flattened())?;
        self.answer()
    }

    pub(super) fn allocate(&mut self, size: u64) -> io::Result<u64> {
        self.ask(protocol::ALLOCATE, size, 0)
    }

    pub(super) fn free(&mut self, address: u64) -> io::Result<()> {
        self.request(protocol::FREE, address, 0)
    }

    pub(super) fn print(&mut self, piece: &Piece) -> io::Result<()> {
        let request = if piece.is_double {
            protocol::PRINT_DOUBLE
        } else {
            protocol::PRINT_INTEGER
        };
        self.send(request, piece.value, &piece.format)
    }

    pub(super) fn complain(&mut self, text: &str) -> io::Result<()> {
        self.send(protocol::COMPLAIN, 0, text.as_bytes())
    }

    /// The program sends nothing during a call, so any event means that it has ended.
    pub(super) fn is_open(&mut self) -> bool {
        self.0.flush().is_ok() && !self.has_event()
    }

    fn has_event(&self) -> bool {
        let mut socket = [PollFd::new(self.0.get_ref(), PollFlags::IN)];
        poll(&mut socket, Some(&Timespec::default())) == Ok(1)
    }
}
