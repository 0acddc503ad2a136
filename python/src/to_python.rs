//! The cells of arrays as the Python objects that pyarrow would give.

use std::collections::HashMap;

use herringbone::internal::BufferMut;
use herringbone::internal::{Data, Scalar, write_fixed};
use herringbone::{Array, DataType, Field, IntervalUnit, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyString, PyTuple};

use crate::errors::{Carry, carried, err};
use crate::gil::Pacer;
use crate::memory::to_bytes;

type Object<'py> = Bound<'py, PyAny>;

/// What the cells of one array need, worked out once.
enum Aid<'py> {
    /// Makes the object from the cell's number, text or bytes.
    Maker(Object<'py>),
    Keys(Vec<Bound<'py, PyString>>),
}

/// Converts the cells of some arrays, and of the arrays inside those.
pub struct Converter<'py> {
    py: Python<'py>,
    pacer: Pacer<'py>,
    /// By the address of the array, which is all that is left of the way through a dictionary or union.
    aids: HashMap<*const Array, Aid<'py>>,
    digits: BufferMut,
}

/// The names of `fields` as the keys of a dict, which cannot repeat.
pub fn keys_of<'py>(py: Python<'py>, fields: &[Field]) -> Result<Vec<Bound<'py, PyString>>> {
    let mut seen = std::collections::HashSet::new();
    match fields.iter().find(|field| !seen.insert(field.name())) {
        Some(field) => Err(err!(InvalidInput, "the name {:?} is repeated, so a dict would lose a value", field.name())),
        None => Ok(fields.iter().map(|field| PyString::new(py, field.name())).collect()),
    }
}

impl<'py> Converter<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, pacer: Pacer::new(py), aids: HashMap::new(), digits: BufferMut::new() }
    }

    /// Gets ready for the cells of `array`, which must stay where it is until they are converted.
    pub fn prepare(&mut self, field: &Field, array: &Array) -> Result<()> {
        use DataType::*;
        let (data_type, fields) = (array.data_type(), array.data_type().children());
        let (kind, unit, zone) = match (array.data(), data_type, field.extension_name()) {
            (Data::Dictionary { values, .. }, ..) => return self.prepare(field, values),
            (Data::RunEnd { values, .. }, ..) => return self.prepare(&fields[1], values),
            (Data::List { items, .. }, Map(..), _) => return self.prepare_children(items),
            (Data::List { items, .. } | Data::ListView { items, .. } | Data::FixedList { items, .. }, ..) => {
                return self.prepare(&fields[0], items);
            }
            (Data::Struct(_), ..) => {
                self.aids.insert(array, Aid::Keys(keys_of(self.py, fields)?));
                return self.prepare_children(array);
            }
            (Data::Union { .. }, ..) => return self.prepare_children(array),
            (_, FixedSizeBinary(16), Some("arrow.uuid")) => ("uuid", None, None),
            (_, Int8, Some("arrow.bool8")) => ("bool", None, None),
            (_, Date32, _) => ("date32", None, None),
            (_, Date64, _) => ("date64", None, None),
            (_, Time(unit), _) => ("time", Some(unit), None),
            (_, Timestamp(unit, zone), _) => ("timestamp", Some(unit), zone.as_deref()),
            (_, Duration(unit), _) => ("duration", Some(unit), None),
            (_, Interval(IntervalUnit::YearMonth), _) => ("months", None, None),
            (_, Interval(IntervalUnit::DayTime), _) => ("day_time", None, None),
            (_, Interval(_), _) => ("month_day_nano", None, None),
            _ if data_type.decimal().is_some() => ("decimal", None, None),
            _ => return Ok(()),
        };
        let arguments = (kind, unit.map_or(1, |unit| unit.per_second()), zone);
        let maker = self.py.import("herringbone._makers").and_then(|makers| makers.call_method1("maker", arguments));
        self.aids.insert(array, Aid::Maker(maker.carry()?));
        Ok(())
    }

    fn prepare_children(&mut self, array: &Array) -> Result<()> {
        let (Data::Struct(children) | Data::Union { children, .. }) = array.data() else { return Ok(()) };
        array.data_type().children().iter().zip(children).try_for_each(|(field, child)| self.prepare(field, child))
    }

    /// The cell at `row` of a prepared array.
    pub fn cell(&mut self, array: &Array, row: usize) -> Result<Object<'py>> {
        let py = self.py;
        self.pacer.spend(Pacer::VALUE)?;
        let Some((array, slot)) = array.resolve(row) else { return Ok(py.None().into_bound(py)) };
        let plain = match Scalar::of(array, slot) {
            Some(Scalar::Bool(bool)) => return bool.into_bound_py_any(py).carry(),
            Some(Scalar::Float(float, _)) => return float.into_bound_py_any(py).carry(),
            Some(Scalar::Text(text)) => {
                self.pacer.spend(text.len())?;
                return Ok(PyString::from_bytes(py, text.as_bytes()).carry()?.into_any());
            }
            Some(Scalar::Int(int, DataType::UInt64)) => return (int as u64).into_bound_py_any(py).carry(),
            Some(Scalar::Int(int, DataType::Int8)) => (int as i64).into_bound_py_any(py).carry()?,
            Some(Scalar::Int(int, _)) => return (int as i64).into_bound_py_any(py).carry(),
            Some(Scalar::Temporal(ticks, _)) => ticks.into_bound_py_any(py).carry()?,
            _ => match array.bytes_at(slot) {
                Some(bytes) if array.data_type().decimal().is_some() => {
                    self.digits.clear();
                    write_fixed(array.data_type(), bytes, &mut self.digits)?;
                    PyString::from_bytes(py, &self.digits).carry()?.into_any()
                }
                Some(bytes) => self.pacer.spend(bytes.len()).and_then(|()| to_bytes(py, bytes))?.into_any(),
                None => return self.nested(array, slot),
            },
        };
        match self.aids.get(&std::ptr::from_ref(array)) {
            Some(Aid::Maker(maker)) => maker.call1((&plain,)).map_err(|exception| {
                if !exception.is_instance_of::<pyo3::exceptions::PyArithmeticError>(py) {
                    return carried(exception);
                }
                let (data_type, why) = (array.data_type(), exception.value(py));
                err!(
                    InvalidInput,
                    "no Python object holds the {data_type} {plain} ({why}); take the table as Arrow data"
                )
            }),
            _ => Ok(plain),
        }
    }

    fn nested(&mut self, array: &Array, slot: usize) -> Result<Object<'py>> {
        if let (Data::Struct(children), Some(Aid::Keys(keys))) =
            (array.data(), self.aids.get(&std::ptr::from_ref(array)))
        {
            return self.record(&keys.clone(), children, slot);
        }
        let list = PyList::empty(self.py);
        let Some((items, range)) = array.slot_items(slot) else { return Ok(list.into_any()) };
        for item in range {
            let value = match (array.data_type(), items.data()) {
                (DataType::Map(..), Data::Struct(parts)) => {
                    let pair = [self.cell(&parts[0], item)?, self.cell(&parts[1], item)?];
                    PyTuple::new(self.py, pair).carry()?.into_any()
                }
                _ => self.cell(items, item)?,
            };
            list.append(value).carry()?;
        }
        Ok(list.into_any())
    }

    /// The dict of `row` of `columns`.
    pub fn record(&mut self, keys: &[Bound<'py, PyString>], columns: &[Array], row: usize) -> Result<Object<'py>> {
        let record = PyDict::new(self.py);
        self.pacer.spend(Pacer::VALUE)?;
        for (key, column) in keys.iter().zip(columns) {
            let value = self.cell(column, row).map_err(|error| error.in_column(key))?;
            record.set_item(key, value).carry()?;
        }
        Ok(record.into_any())
    }
}
