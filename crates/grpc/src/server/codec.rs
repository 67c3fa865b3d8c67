//! The codec that the generated service names.

use std::marker::PhantomData;

use bytes::Buf;
use tonic::Status;
use tonic::codec::{BufferSettings, DecodeBuf, Decoder, EncodeBuf, Encoder};

use super::status::status_of;
use crate::wire::{self, Message, Writer};

/// Events that are ready together leave together, up to this many bytes.
const BATCH_BYTES: usize = 32 << 10;

/// Writes `Out` and reads `In`, with no message structs in between.
#[derive(Debug)]
pub struct Codec<Out, In> {
    writer: Writer,
    messages: PhantomData<fn(Out) -> In>,
}

impl<Out, In> Default for Codec<Out, In> {
    fn default() -> Self {
        Self {
            writer: Writer::default(),
            messages: PhantomData,
        }
    }
}

impl<Out, In> tonic::codec::Codec for Codec<Out, In>
where
    Out: Message + Send + 'static,
    In: Message + Send + 'static,
{
    type Encode = Out;
    type Decode = In;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self::default()
    }

    fn decoder(&mut self) -> Self {
        Self::default()
    }
}

impl<Out: Message, In> Encoder for Codec<Out, In> {
    type Item = Out;
    type Error = Status;

    fn encode(&mut self, message: Out, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        message.write_members(&mut self.writer);
        buffer.reserve(self.writer.len());
        self.writer.drain_into(buffer);
        Ok(())
    }

    /// Room for a small task. tonic would allocate 8 KiB for every call.
    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(1024, BATCH_BYTES)
    }
}

impl<Out, In: Message> Decoder for Codec<Out, In> {
    type Item = In;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<In>, Status> {
        let message = wire::decode(&buffer.copy_to_bytes(buffer.remaining()));
        message.map(Some).map_err(|error| status_of(&error))
    }

    /// With no buffer to start from, tonic allocates what the request needs.
    fn buffer_settings(&self) -> BufferSettings {
        BufferSettings::new(0, BATCH_BYTES)
    }
}
