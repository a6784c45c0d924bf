//! offgpu's end of the socket to one program's `libcuda.so`.

use std::{
    io::{self, BufWriter, Read, Write},
    ops::Range,
    os::unix::net::UnixStream,
};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::{
    model::{HostBlock, HostUpdate, Interest, Piece, Request},
    protocol::{self, Note, change, header, watch},
};

pub(super) struct Call {
    pub(super) name: String,
    /// Its arguments and its header.
    pub(super) words: [u64; header::END],
    /// Each with its task.
    pub(super) notes: Vec<(u64, Note)>,
}

/// Requests that need no answer wait in the buffer, so that most calls take one round trip.
pub(super) struct Connection {
    stream: BufWriter<UnixStream>,
    /// Whether the program has been asked to write since its last answer.
    is_ahead: bool,
}

impl Connection {
    pub(super) fn new(stream: UnixStream) -> Self {
        Self {
            stream: BufWriter::new(stream),
            is_ahead: false,
        }
    }

    fn request(&mut self, request: u64, word: u64, length: usize) -> io::Result<()> {
        self.is_ahead |= matches!(request, protocol::WRITE | protocol::PATCH);
        self.stream.write_all(
            [request, word, length as u64]
                .map(u64::to_le_bytes)
                .as_flattened(),
        )
    }

    fn send(&mut self, request: u64, word: u64, bytes: &[u8]) -> io::Result<()> {
        self.request(request, word, bytes.len())?;
        self.stream.write_all(bytes)
    }

    fn receive(&mut self, bytes: &mut [u8]) -> io::Result<()> {
        self.stream.flush()?;
        self.is_ahead = false;
        protocol::linger_until(|| self.has_event());
        self.stream.get_mut().read_exact(bytes)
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

    pub(super) fn next_call(&mut self) -> io::Result<Call> {
        let mut message = [0; protocol::NAME_BYTES + 8 * header::END];
        self.receive(&mut message)?;
        let (name, words) = message.split_at(protocol::NAME_BYTES);
        let words = std::array::from_fn(|index| u64::from_le_bytes(words.as_chunks().0[index]));
        let mut notes = vec![[0; 8]; words[header::NOTES] as usize];
        self.stream.get_mut().read_exact(notes.as_flattened_mut())?;
        let mut notes = notes.into_iter().map(u64::from_le_bytes);
        Ok(Call {
            name: String::from_utf8_lossy(name)
                .trim_end_matches('\0')
                .to_owned(),
            words,
            notes: std::iter::from_fn(|| Note::decode(&mut notes)).collect(),
        })
    }

    pub(super) fn survey(&mut self) -> io::Result<()> {
        self.request(protocol::SURVEY, 0, 0)
    }

    pub(super) fn pass_on(&mut self, requests: impl Iterator<Item = Request>) -> io::Result<()> {
        let mut words = Vec::new();
        let mut add = |change, bytes: Range<u64>, interest, more: &[u64]| {
            let flags = match interest {
                Interest::Mapped => watch::MAPPED,
                Interest::Copied => watch::COPIED,
                Interest::Racy => watch::RACY,
                Interest::Stale => watch::STALE,
            };
            let first = [change, bytes.start, bytes.end - bytes.start, flags.into()];
            words.extend(first.iter().chain(more).map(|word| word.to_le_bytes()));
        };
        for request in requests {
            match request {
                Request::Watch(bytes, interest) => add(change::SET, bytes, interest, &[]),
                Request::Unwatch(bytes, interest) => add(change::CLEAR, bytes, interest, &[]),
                Request::Mark {
                    page,
                    stale,
                    undefined,
                } => {
                    let bits = match stale.is_empty() && undefined.is_empty() {
                        true => Vec::new(),
                        false => [*stale.words(), *undefined.words()].concat(),
                    };
                    add(
                        change::MARK,
                        page..page + bits.len() as u64,
                        Interest::Stale,
                        &bits,
                    );
                }
            }
        }
        match words.is_empty() {
            true => Ok(()),
            false => self.send(protocol::WATCH, 0, words.as_flattened()),
        }
    }

    pub(super) fn let_go_on(&mut self) -> io::Result<()> {
        self.request(protocol::GO_ON, 0, 0)?;
        self.stream.flush()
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

    pub(super) fn patch(&mut self, address: u64, old: &[u8], new: &[u8]) -> io::Result<()> {
        let Some(first) = old.iter().zip(new).position(|(old, new)| old != new) else {
            return Ok(());
        };
        // Where the memory is read-only, this gives the program an error and not a crash.
        self.write(address + first as u64, &new[first..=first])?;
        self.send(protocol::PATCH, address, old)?;
        self.stream.write_all(new)
    }

    /// Waits until the library has carried out all writes.
    pub(super) fn finish_writes(&mut self) -> io::Result<()> {
        match self.is_ahead {
            true => self.ask(protocol::ANSWER, 0, 0).map(drop),
            false => Ok(()),
        }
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
        self.stream
            .write_all(operands.map(u64::to_le_bytes).as_flattened())?;
        self.answer()
    }

    pub(super) fn allocate(&mut self, size: u64) -> io::Result<u64> {
        self.ask(protocol::ALLOCATE, size, 0)
    }

    pub(super) fn free(&mut self, address: u64) -> io::Result<()> {
        self.request(protocol::FREE, address, 0)
    }

    /// Returns whether the library can do it.
    pub(super) fn track_blocks(&mut self, gap: u64) -> io::Result<bool> {
        Ok(self.ask(protocol::TRACK_BLOCKS, gap, 0)? != 0)
    }

    pub(super) fn blocks(
        &mut self,
        Range { start, end }: Range<u64>,
    ) -> io::Result<Vec<HostBlock>> {
        let count = self.ask(protocol::LIST_BLOCKS, start, (end - start) as usize)?;
        let mut blocks = vec![[[0; 8]; 4]; count as usize];
        self.stream
            .get_mut()
            .read_exact(blocks.as_flattened_mut().as_flattened_mut())?;
        let block = |words: [_; 4]| {
            let [before, address, size, after] = words.map(u64::from_le_bytes);
            HostBlock {
                address,
                size,
                surroundings: before..after,
            }
        };
        Ok(blocks.into_iter().map(block).collect())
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
        self.stream.flush().is_ok() && !self.has_event()
    }

    fn has_event(&self) -> bool {
        let mut socket = [PollFd::new(self.stream.get_ref(), PollFlags::IN)];
        poll(&mut socket, Some(&Timespec::default())) == Ok(1)
    }
}
