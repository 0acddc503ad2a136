//! Values that no built-in Python type stands for, in the form that the package gives them to us.

use herringbone::{Array, Bitmap, DataType, Field, Result};
use pyo3::prelude::*;

use crate::errors::{err, guard};
use crate::memory::share_private;
use crate::schema::PyDataType;

pub enum Value {
    /// An integer of this type, or a date, time, timestamp or duration as this type holds it.
    Int(i128, DataType),
    Float(f64, DataType),
    Decimal(String),
    /// The items of a list that stays native whatever the options say.
    Items(Py<PyAny>),
    Array(Array),
}

/// A date, a decimal, a numpy value or the like.
#[pyclass(frozen, module = "herringbone._native")]
pub struct Special(pub Value);

#[pymethods]
impl Special {
    #[staticmethod]
    fn integer(data_type: &PyDataType, value: i128) -> Self {
        Self(Value::Int(value, data_type.0.clone()))
    }

    #[staticmethod]
    fn real(data_type: &PyDataType, value: f64) -> Self {
        Self(Value::Float(value, data_type.0.clone()))
    }

    #[staticmethod]
    fn decimal(text: String) -> Self {
        Self(Value::Decimal(text))
    }

    #[staticmethod]
    fn items(items: Py<PyAny>) -> Self {
        Self(Value::Items(items))
    }

    /// An array of `shape`, whose further dimensions are fixed-size lists. `values` and the bitmap
    /// `valid` are arrays of `uint8` that the caller must not keep.
    #[staticmethod]
    fn array(
        data_type: &PyDataType,
        shape: Vec<usize>,
        values: &Bound<'_, PyAny>,
        valid: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        guard(values.py(), || {
            let count = slots(&shape)?;
            let validity = valid.map(|valid| Bitmap::new(share_private(valid)?, 0, count)).transpose()?;
            let mut array =
                Array::from_buffers(data_type.0.clone(), count, validity, &[share_private(values)?], Vec::new())?;
            for depth in (1..shape.len()).rev() {
                let lists = DataType::FixedSizeList(Field::new("item", array.data_type().clone(), true), shape[depth]);
                array = Array::from_buffers(lists, slots(&shape[..depth])?, None, &[], vec![array])?;
            }
            Ok(Self(Value::Array(array)))
        })
    }
}

fn slots(shape: &[usize]) -> Result<usize> {
    let product = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
    product.ok_or_else(|| err!(Limit, "an array of the shape {shape:?} is too large"))
}
