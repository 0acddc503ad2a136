//! What was seen at one place in the records, and the type that holds all of it.

use super::keys::Keys;
use crate::error::{Error, err};
use crate::schema::{DataType, EXTENSION_METADATA, EXTENSION_NAME, Field, Metadata};
use crate::value::print::{JSON_EXTENSION, JSON_MARK};

/// Something about a value that bears on the type of its column.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trait {
    Boolean,
    Number,
    String,
    Array,
    Object,
    Fraction,
    Negative,
    AboveI64,
    Beyond64Bits,
    BeyondF64,
}

impl Trait {
    const COUNT: usize = Self::BeyondF64 as usize + 1;
    const KINDS: [Self; 5] = [Self::Boolean, Self::Number, Self::String, Self::Array, Self::Object];

    fn describe(self) -> &'static str {
        match self {
            Self::Boolean => "a Boolean",
            Self::Number => "a number",
            Self::String => "a string",
            Self::Array => "an array",
            Self::Object => "an object",
            Self::Fraction => "a float",
            Self::Negative => "a negative integer",
            Self::AboveI64 => "an integer above the range of int64",
            Self::Beyond64Bits => "an integer of more than 64 bits",
            Self::BeyondF64 => "a number that float64 cannot hold",
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The first line that had each trait, or 0.
    pub lines: [u64; Trait::COUNT],
    /// The items of the arrays.
    pub items: Option<Box<Shape>>,
    pub members: Members,
}

/// The members of the objects.
#[derive(Clone, Default)]
pub(super) enum Members {
    /// There were none, or they were not looked at.
    #[default]
    None,
    Named(Box<Named>),
    /// The keys are data. This is the shape of all the values.
    Map(Box<Shape>),
}

#[derive(Clone, Default)]
pub(super) struct Named {
    pub keys: Keys,
    pub shapes: Vec<Shape>,
}

impl Members {
    pub fn key_count(&self) -> usize {
        if let Self::Named(named) = self { named.shapes.len() } else { 0 }
    }

    /// Forgets the keys, and gives the shape of all the values.
    pub fn make_map(&mut self, max_keys: usize) -> &mut Shape {
        match self {
            Self::Map(values) => values,
            _ => {
                let mut values = Shape::default();
                if let Self::Named(named) = std::mem::take(self) {
                    named.shapes.into_iter().for_each(|shape| values.merge(shape, max_keys));
                }
                *self = Self::Map(Box::new(values));
                self.make_map(max_keys)
            }
        }
    }

    /// Adds what `other` saw. Objects further in become maps past `max_keys`.
    pub fn merge(&mut self, other: Self, max_keys: usize) {
        match (&mut *self, other) {
            (_, Self::None) => {}
            (Self::None, other) => *self = other,
            (Self::Named(ours), Self::Named(theirs)) => {
                for (name, shape) in theirs.keys.names().iter().zip(theirs.shapes) {
                    let number = ours.keys.add(name.as_bytes());
                    match ours.shapes.get_mut(number) {
                        Some(ours) => ours.merge(shape, max_keys),
                        None => ours.shapes.push(shape),
                    }
                }
            }
            (_, mut other) => self.make_map(max_keys).merge(std::mem::take(other.make_map(max_keys)), max_keys),
        }
    }

    /// The number of fields that these make, nested ones included.
    pub fn field_count(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Named(named) => named.shapes.iter().map(Shape::field_count).sum(),
            Self::Map(values) => 2 + values.field_count(),
        }
    }
}

/// What came up while shapes were made into fields.
#[derive(Default)]
pub(super) struct Findings {
    pub clashes: Vec<Error>,

    path: Vec<String>,
}

impl Shape {
    fn has(&self, which: Trait) -> bool {
        self.lines[which as usize] != 0
    }

    fn merge(&mut self, other: Self, max_keys: usize) {
        for (ours, theirs) in self.lines.iter_mut().zip(other.lines) {
            if theirs != 0 && (*ours == 0 || theirs < *ours) {
                *ours = theirs;
            }
        }
        if let Some(items) = other.items {
            self.items.get_or_insert_default().merge(*items, max_keys);
        }
        self.members.merge(other.members, max_keys);
        if self.members.key_count() > max_keys {
            self.members.make_map(max_keys);
        }
    }

    fn field_count(&self) -> usize {
        1 + self.items.as_deref().map_or(0, Self::field_count) + self.members.field_count()
    }

    /// The traits that no one type holds, in the order they turned up, if there are such.
    fn clash(&self, native_nested: bool) -> Option<Vec<Trait>> {
        use Trait::*;
        let mut kinds: Vec<_> = Trait::KINDS.into_iter().filter(|&kind| self.has(kind)).collect();
        match kinds[..] {
            [Array, Object] if !native_nested => return None,
            [_, _, ..] => {}
            _ if self.has(Fraction) && self.has(BeyondF64) => kinds = vec![Fraction, BeyondF64],
            _ if self.has(Fraction) => return None,
            _ if self.has(Beyond64Bits) => kinds = vec![Beyond64Bits],
            _ if self.has(Negative) && self.has(AboveI64) => kinds = vec![Negative, AboveI64],
            _ => return None,
        }
        kinds.sort_by_key(|&kind| self.lines[kind as usize]);
        Some(kinds)
    }

    /// The field that holds every value that was seen.
    pub fn to_field(&self, name: &str, native_nested: bool, findings: &mut Findings) -> Field {
        findings.path.push(name.to_owned());
        let field = self.resolve(name, native_nested, findings);
        findings.path.pop();
        field
    }

    fn resolve(&self, name: &str, native_nested: bool, findings: &mut Findings) -> Field {
        let text = |marks: &[(&str, &str)]| {
            Field::new(name, DataType::Utf8, true).with_metadata(Metadata::from_iter(marks.iter().copied()))
        };
        if let Some(traits) = self.clash(native_nested) {
            findings.clashes.push(self.describe_clash(&traits).in_column(findings.path.join(".")));
            return text(&[(EXTENSION_NAME, JSON_EXTENSION), (EXTENSION_METADATA, "")]);
        }
        let data_type = match (&self.items, &self.members) {
            _ if self.has(Trait::Boolean) => DataType::Boolean,
            _ if self.has(Trait::String) => DataType::Utf8,
            _ if self.has(Trait::Fraction) => DataType::Float64,
            _ if self.has(Trait::AboveI64) => DataType::UInt64,
            _ if self.has(Trait::Number) => DataType::Int64,
            (Some(items), _) => DataType::List(items.to_field("item", true, findings)),
            (_, Members::Map(values)) => map_of(values.to_field("value", true, findings)),
            (_, Members::Named(named)) => DataType::Struct(named.to_fields(true, findings).into()),
            // Parquet has no struct without fields.
            _ if self.has(Trait::Object) || self.has(Trait::Array) => {
                return text(&[(JSON_MARK, "true")]);
            }
            _ => DataType::Null,
        };
        Field::new(name, data_type, true)
    }

    fn describe_clash(&self, traits: &[Trait]) -> Error {
        let line = |which: Trait| self.lines[which as usize];
        match *traits {
            [first, second, ..] if line(first) < line(second) => {
                let (earlier, later) = (first.describe(), second.describe());
                err!(TypeMismatch, "it holds {later}, but {earlier} on line {}", line(first)).at_line(line(second))
            }
            _ => {
                let both = traits.iter().take(2).map(|which| which.describe()).collect::<Vec<_>>().join(" and ");
                err!(TypeMismatch, "it holds {both}").at_line(line(traits[0]))
            }
        }
    }
}

impl Named {
    pub fn to_fields(&self, native_nested: bool, findings: &mut Findings) -> Vec<Field> {
        let members = self.keys.names().iter().zip(&self.shapes);
        members.map(|(name, shape)| shape.to_field(name, native_nested, findings)).collect()
    }
}

/// The type of a map from text to `value`, which keeps its metadata.
pub(super) fn map_of(value: Field) -> DataType {
    let entry = [Field::new("key", DataType::Utf8, false), value];
    DataType::Map(Field::new("entries", DataType::Struct(entry.into()), false), false)
}
