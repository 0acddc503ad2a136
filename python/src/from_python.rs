//! The pass over Python objects, straight into the column builders.
//!
//! The built-in types are handled here. Everything else goes through `herringbone._objects`, which
//! turns it into one of those or into a [`Special`].

use herringbone::internal::{Builder, Column, Kind, Scalar};
use herringbone::{DataType, Error, Result};
use pyo3::exceptions::PyUnicodeEncodeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::errors::{Carry, carried, err, type_name};
use crate::gil::Pacer;
use crate::memory::LARGE;
use crate::special::{Special, Value};

pub struct Walker<'py> {
    py: Python<'py>,
    pacer: Pacer<'py>,
}

impl<'py> Walker<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, pacer: Pacer::new(py) }
    }

    /// Adds every value of an iterable.
    pub fn fill(&mut self, column: &mut Column, values: &Bound<'py, PyAny>) -> Result<()> {
        if let Ok(list) = values.cast_exact::<PyList>() {
            column.expect(list.len());
            return list.iter().try_for_each(|value| self.add(column, &value));
        }
        column.expect(values.len().unwrap_or(0));
        values.try_iter().carry()?.try_for_each(|value| self.add(column, &value.carry()?))
    }

    /// Adds one cell.
    #[inline(always)]
    pub fn add(&mut self, column: &mut Column, value: &Bound<'py, PyAny>) -> Result<()> {
        column.push(
            #[inline(always)]
            |builder| self.push(builder, value),
        )
    }

    #[inline(always)]
    fn push(&mut self, builder: &mut Builder, value: &Bound<'py, PyAny>) -> Result<()> {
        self.pacer.spend(Pacer::VALUE)?;
        if let Ok(text) = value.cast_exact::<PyString>() {
            let text = text_of(text)?;
            self.copy(text.len(), || builder.push_text(text))
        } else if let Ok(int) = value.cast_exact::<PyInt>() {
            match int.extract() {
                Ok(int) => builder.push_int(int),
                Err(_) => push_wide(builder, int),
            }
        } else if let Ok(float) = value.cast_exact::<PyFloat>() {
            builder.push_float(float.value())
        } else if value.is_none() {
            builder.push_null()
        } else if let Ok(bool) = value.cast_exact::<PyBool>() {
            builder.push_bool(bool.is_true())
        } else {
            self.push_other(builder, value)
        }
    }

    /// Runs `copy`, which moves so many `bytes` that cannot change meanwhile.
    #[inline(always)]
    fn copy(&mut self, bytes: usize, copy: impl FnOnce() -> Result<()> + Send) -> Result<()> {
        self.pacer.spend(bytes)?;
        if bytes < LARGE { copy() } else { self.py.detach(copy) }
    }

    fn push_other(&mut self, builder: &mut Builder, value: &Bound<'py, PyAny>) -> Result<()> {
        if let Ok(bytes) = value.cast_exact::<PyBytes>() {
            let bytes = bytes.as_bytes();
            self.copy(bytes.len(), || builder.push_bytes(bytes))
        } else if let Ok(list) = value.cast_exact::<PyList>() {
            builder.begin_list()?;
            self.push_items(builder, list.iter().map(Ok))
        } else if let Ok(dict) = value.cast_exact::<PyDict>() {
            self.push_dict(builder, dict)
        } else if let Ok(tuple) = value.cast_exact::<PyTuple>() {
            builder.begin_list()?;
            self.push_items(builder, tuple.iter().map(Ok))
        } else if let Ok(special) = value.cast_exact::<Special>() {
            self.push_special(builder, &special.get().0)
        } else if let Ok(float) = value.cast::<PyFloat>() {
            builder.push_float(float.value())
        } else {
            self.push(builder, &simplify(value)?)
        }
    }

    /// Adds the items of the open list, and ends it.
    fn push_items(
        &mut self,
        builder: &mut Builder,
        items: impl Iterator<Item = PyResult<Bound<'py, PyAny>>>,
    ) -> Result<()> {
        let is_map = builder.kind() == Kind::Map;
        for item in items {
            let item = item.carry()?;
            match is_map.then(|| item.extract::<[Bound<'py, PyAny>; 2]>().ok()).flatten() {
                Some([key, value]) if !item.is_instance_of::<PyString>() => self.push_entry(builder, &key, &value)?,
                _ => self.push(builder.item()?, &item)?,
            }
        }
        builder.end_list()
    }

    fn push_entry(&mut self, map: &mut Builder, key: &Bound<'py, PyAny>, value: &Bound<'py, PyAny>) -> Result<()> {
        let slot = map.entry(|keys| self.push(keys, key))?;
        self.push(slot, value)
    }

    fn push_dict(&mut self, builder: &mut Builder, dict: &Bound<'py, PyDict>) -> Result<()> {
        if let Some([bytes, path]) = media_parts(dict)? {
            let bytes = bytes.cast::<PyBytes>().ok().map(|bytes| bytes.as_bytes());
            let path = path.cast::<PyString>().ok().map(text_of).transpose()?;
            return self.copy(bytes.map_or(0, <[u8]>::len), || builder.push_media(bytes, path));
        }
        builder.begin_struct()?;
        each_item(dict, |key, value| match builder.kind() {
            Kind::Map => self.push_entry(builder, key, value),
            _ => self.push(builder.field(key_of(key)?)?, value),
        })?;
        builder.end_struct()
    }

    fn push_special(&mut self, builder: &mut Builder, special: &Value) -> Result<()> {
        match special {
            Value::Int(int, own) if own.is_integer() => builder.push(Scalar::Int(*int, own)),
            Value::Int(ticks, own) => match i64::try_from(*ticks) {
                Ok(ticks) => builder.push(Scalar::Temporal(ticks, own)),
                Err(_) => Err(err!(TypeMismatch, "the value is outside the range of {own}; store it as a number")),
            },
            Value::Float(float, own) => builder.push(Scalar::Float(*float, own)),
            Value::Decimal(text) => builder.push(Scalar::Decimal(text)),
            Value::Items(items) => {
                builder.begin_native_list()?;
                self.push_items(builder, items.bind(self.py).try_iter().carry()?)
            }
            Value::Array(array) => {
                let is_flat = !matches!(array.data_type(), DataType::FixedSizeList(..));
                self.copy(if is_flat { array.len().saturating_mul(16) } else { LARGE }, || builder.push_array(array))
            }
        }
    }
}

/// A built-in value or a [`Special`] that stands for `value`.
#[cold]
fn simplify<'py>(value: &Bound<'py, PyAny>) -> Result<Bound<'py, PyAny>> {
    static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    static REFUSAL: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = value.py();
    SIMPLIFY.import(py, "herringbone._objects", "simplify").carry()?.call1((value,)).map_err(|exception| {
        // Ours lacks the column and the row. Any other comes from the object itself.
        match REFUSAL.import(py, "herringbone._errors", "TypeMismatchError") {
            Ok(refusal) if exception.is_instance(py, refusal) => err!(TypeMismatch, "{}", exception.value(py)),
            _ => carried(exception),
        }
    })
}

#[cold]
fn push_wide(builder: &mut Builder, int: &Bound<'_, PyInt>) -> Result<()> {
    match int.str() {
        Ok(digits) => builder.push_digits(text_of(&digits)?),
        Err(_) => Err(err!(TypeMismatch, "the integer has thousands of digits; pass it as text or bytes")),
    }
}

#[inline(always)]
fn text_of<'a>(text: &'a Bound<'_, PyString>) -> Result<&'a str> {
    text.to_str().map_err(|exception| not_unicode(text.py(), exception))
}

#[cold]
fn not_unicode(py: Python<'_>, exception: PyErr) -> Error {
    if !exception.is_instance_of::<PyUnicodeEncodeError>(py) {
        return carried(exception);
    }
    err!(
        InvalidInput,
        "the text has a lone surrogate, which UTF-8 cannot hold; mend it with `.encode(errors=\"replace\").decode()`, \
         or pass bytes"
    )
}

/// The text of a dict's key, or of a column's name.
#[inline]
pub fn key_of<'a>(key: &'a Bound<'_, PyAny>) -> Result<&'a str> {
    text_of(key.cast().map_err(|_| {
        let shown = key.repr().map(|repr| repr.to_string().chars().take(40).collect::<String>()).unwrap_or_default();
        err!(TypeMismatch, "the key {shown} is of type {}, but keys and names must be text; use `str`", type_name(key))
    })?)
}

/// Visits the keys and values. Another thread may run meanwhile, and PyO3 would panic at a change.
pub fn each_item<'py>(
    dict: &Bound<'py, PyDict>,
    mut visit: impl FnMut(&Bound<'py, PyAny>, &Bound<'py, PyAny>) -> Result<()>,
) -> Result<()> {
    let len = dict.len();
    for (key, value) in dict.iter().take(len) {
        visit(&key, &value)?;
        if dict.len() != len {
            return Err(err!(InvalidInput, "a dict changed while it was being written; pass a copy"));
        }
    }
    Ok(())
}

/// The `bytes` and the `path`, each maybe `None`, of a dict that has just those.
fn media_parts<'py>(dict: &Bound<'py, PyDict>) -> Result<Option<[Bound<'py, PyAny>; 2]>> {
    if dict.len() != 2 {
        return Ok(None);
    }
    let py = dict.py();
    let Some(bytes) = dict.get_item(intern!(py, "bytes")).carry()? else { return Ok(None) };
    let Some(path) = dict.get_item(intern!(py, "path")).carry()? else { return Ok(None) };
    let plain = |part: Bound<'py, PyAny>| {
        let is_plain = part.is_exact_instance_of::<PyBytes>() || part.is_exact_instance_of::<PyString>();
        // A value that is refused here is refused again as a member, where the error can name its place.
        if is_plain || part.is_none() { part } else { simplify(&part).unwrap_or(part) }
    };
    let (bytes, path) = (plain(bytes), plain(path));
    let fits =
        (bytes.is_none() || bytes.is_instance_of::<PyBytes>()) && (path.is_none() || path.is_instance_of::<PyString>());
    Ok(fits.then_some([bytes, path]))
}
