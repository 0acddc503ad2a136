//! Any Thrift value as a tree, read and written by the `thrift` crate and not by herringbone.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use thrift::protocol::*;

#[derive(Clone, Debug, PartialEq)]
pub enum Thrift {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    Double(f64),
    Binary(Vec<u8>),
    List(Vec<Thrift>),
    Map(Vec<(Thrift, Thrift)>),
    Struct(BTreeMap<i16, Thrift>),
    /// Bytes written as they are, for what no sound writer would give.
    Raw(TType, Vec<u8>),
}

/// A struct, as `fields! { 1: value, 2: value }`.
macro_rules! fields {
    ($($id:literal: $value:expr),* $(,)?) => {
        $crate::thrift::Thrift::Struct([$(($id, $value.into())),*].into())
    };
}
pub(crate) use fields;

macro_rules! conversions {
    ($($ty:ty => $variant:ident),*) => {$(
        impl From<$ty> for Thrift {
            fn from(value: $ty) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i8 => I8, i16 => I16, i32 => I32, i64 => I64, &str => Binary, &[u8] => Binary, Vec<Thrift> => List);

pub fn list<T: Into<Thrift>>(items: impl IntoIterator<Item = T>) -> Thrift {
    Thrift::List(items.into_iter().map(Into::into).collect())
}

impl Thrift {
    /// The struct at the start of `bytes`, and its size.
    pub fn decode(bytes: &[u8]) -> (Self, usize) {
        let mut rest = bytes;
        let value = Self::read(&mut TCompactInputProtocol::new(&mut rest), TType::Struct).unwrap();
        (value, bytes.len() - rest.len())
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut TCompactOutputProtocol::new(&mut bytes)).unwrap();
        bytes
    }

    pub fn get(&self, id: i16) -> Option<&Self> {
        if let Self::Struct(fields) = self { fields.get(&id) } else { panic!("{self:?} is no struct") }
    }

    pub fn set(&mut self, id: i16, value: impl Into<Self>) -> &mut Self {
        self.fields_mut().insert(id, value.into());
        self
    }

    pub fn remove(&mut self, id: i16) -> &mut Self {
        self.fields_mut().remove(&id);
        self
    }

    fn fields_mut(&mut self) -> &mut BTreeMap<i16, Self> {
        if let Self::Struct(fields) = self { fields } else { panic!("{self:?} is no struct") }
    }

    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { panic!("{self:?} is no list") }
    }

    pub fn items_mut(&mut self) -> &mut Vec<Self> {
        if let Self::List(items) = self { items } else { panic!("{self:?} is no list") }
    }

    pub fn int(&self) -> i64 {
        match *self {
            Self::I16(int) => int.into(),
            Self::I32(int) => int.into(),
            Self::I64(int) => int,
            _ => panic!("{self:?} is no integer"),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        if let Self::Binary(bytes) = self { bytes } else { panic!("{self:?} is no binary") }
    }

    fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I8(_) => TType::I08,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Binary(_) => TType::String,
            Self::List(_) => TType::List,
            Self::Map(_) => TType::Map,
            Self::Struct(_) => TType::Struct,
            Self::Raw(kind, _) => *kind,
        }
    }

    fn read(input: &mut dyn TInputProtocol, kind: TType) -> thrift::Result<Self> {
        Ok(match kind {
            TType::Bool => Self::Bool(input.read_bool()?),
            TType::I08 => Self::I8(input.read_i8()?),
            TType::I16 => Self::I16(input.read_i16()?),
            TType::I32 => Self::I32(input.read_i32()?),
            TType::I64 => Self::I64(input.read_i64()?),
            TType::Double => Self::Double(input.read_double()?),
            TType::String => Self::Binary(input.read_bytes()?),
            TType::List => {
                let list = input.read_list_begin()?;
                Self::List((0..list.size).map(|_| Self::read(input, list.element_type)).collect::<Result<_, _>>()?)
            }
            TType::Struct => {
                let mut fields = BTreeMap::new();
                input.read_struct_begin()?;
                while let TFieldIdentifier { id: Some(id), field_type, .. } = input.read_field_begin()? {
                    fields.insert(id, Self::read(input, field_type)?);
                }
                input.read_struct_end()?;
                Self::Struct(fields)
            }
            other => panic!("Parquet has no use for {other}"),
        })
    }

    fn write(&self, out: &mut dyn TOutputProtocol) -> thrift::Result<()> {
        match self {
            Self::Bool(value) => out.write_bool(*value),
            Self::I8(value) => out.write_i8(*value),
            Self::I16(value) => out.write_i16(*value),
            Self::I32(value) => out.write_i32(*value),
            Self::I64(value) => out.write_i64(*value),
            Self::Double(value) => out.write_double(*value),
            Self::Binary(bytes) => out.write_bytes(bytes),
            Self::List(items) => {
                let kind = items.first().map_or(TType::Struct, Self::kind);
                out.write_list_begin(&TListIdentifier::new(kind, items.len() as i32))?;
                items.iter().try_for_each(|item| item.write(out))
            }
            Self::Map(entries) => {
                let (key, value) = entries.first().map(|(key, value)| (key.kind(), value.kind())).unzip();
                out.write_map_begin(&TMapIdentifier::new(key, value, entries.len() as i32))?;
                entries.iter().try_for_each(|(key, value)| key.write(out).and_then(|()| value.write(out)))
            }
            Self::Struct(fields) => {
                out.write_struct_begin(&TStructIdentifier::new(""))?;
                for (&id, value) in fields {
                    out.write_field_begin(&TFieldIdentifier { name: None, field_type: value.kind(), id: Some(id) })?;
                    value.write(out)?;
                }
                out.write_field_stop().and_then(|()| out.write_struct_end())
            }
            Self::Raw(_, bytes) => bytes.iter().try_for_each(|&byte| out.write_byte(byte)),
        }
    }
}

/// A struct's field by its id, or a list's item by its position.
impl Index<usize> for Thrift {
    type Output = Self;

    fn index(&self, at: usize) -> &Self {
        match self {
            Self::List(items) => &items[at],
            _ => self.get(at as i16).unwrap_or_else(|| panic!("{self:?} has no field {at}")),
        }
    }
}

impl IndexMut<usize> for Thrift {
    fn index_mut(&mut self, at: usize) -> &mut Self {
        match self {
            Self::List(items) => &mut items[at],
            _ => self.fields_mut().get_mut(&(at as i16)).unwrap_or_else(|| panic!("there is no field {at}")),
        }
    }
}
