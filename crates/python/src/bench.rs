//! What stands behind `ipusim.run_vertex`.

use ipusim::{
    __internal::{Access, Form, Role, bail},
    Array, Bench, Code, DType, Definition, Error, Result, Scalar,
};
use ipusim_calls::{Type, Value};
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyDict, PyList, PyTuple},
};

use crate::{arrays, background, builder::Builder, convert::Converter, failure::Outcome};

/// Runs one vertex of a codelet that `builder` knows. `outputs` names the fields whose arrays are only room for a
/// result. Returns what each field that is written holds, the vertex's cycles and each worker's.
#[pyfunction]
pub fn run_vertex<'py>(
    builder: &Bound<'py, Builder>,
    codelet: &str,
    fields: &Bound<'py, PyDict>,
    outputs: Vec<String>,
    every_alignment: bool,
    floats: (bool, String, bool, u64),
) -> Outcome<(Bound<'py, PyDict>, u64, Vec<u64>)> {
    let py = builder.py();
    let definition = builder.get().codelet(codelet)?;
    let converter = Builder::converter(builder);
    let (is_stochastic, overflow, traps, seed) = floats;
    let controls = ipusim::FloatControls::default()
        .stochastic_rounding(is_stochastic)
        .overflow(overflow.parse()?)
        .trap(traps);
    let mut bench =
        Bench::new(&definition).target(builder.get().target.clone()).float_controls(controls).seed(seed);
    let variants = suitable_variants(&definition, fields)?;
    for (name, value) in fields {
        let field = Field::find(&definition, &variants, name.to_string());
        let given = field.give(bench, &value, outputs.contains(&field.name), &converter);
        bench = given.map_err(|failure| failure.context(format!("field `{name}` of `{codelet}`")))?;
    }
    let run = background::run(py, None, move |_| match every_alignment {
        true => bench.run_at_every_alignment(),
        false => bench.run(),
    })?;

    let written = PyDict::new(py);
    for field in definition.variants()[0].fields() {
        let Some(port) = field.role.port().filter(|port| port.writes()) else { continue };
        let arrays = run.list(&field.name).into_iter().map(|array| arrays::export(py, array.clone()));
        let mut arrays = arrays.collect::<PyResult<Vec<_>>>()?;
        let value = if port.form == Form::List { arrays.into_bound_py_any(py)? } else { arrays.remove(0) };
        written.set_item(&field.name, value)?;
    }
    Ok((written, run.cycles(), run.worker_cycles().to_vec()))
}

/// The numbers of the variants that the arrays' own types leave. A type that none takes is for the bench to refuse.
fn suitable_variants(definition: &Definition, fields: &Bound<PyDict>) -> PyResult<Vec<usize>> {
    let mut variants = Vec::from_iter(0..definition.variants().len());
    for (name, value) in fields {
        let Ok(dtype) = value.getattr("dtype") else { continue };
        let (name, dtype) = (name.to_string(), arrays::dtype_name(&dtype)?);
        let suits = |&variant: &usize| {
            let port = role_in(definition, variant, &name).and_then(|role| role.port());
            port.is_some_and(|port| Some(port.dtype.name()) == dtype.as_deref())
        };
        if variants.iter().any(suits) {
            variants.retain(suits);
        }
    }
    Ok(variants)
}

fn role_in(definition: &Definition, variant: usize, field: &str) -> Option<Role> {
    definition.variants()[variant].fields().iter().find(|it| it.name == field).map(|it| it.role)
}

/// As much as is known of a field before the bench has picked the codelet's variant.
struct Field {
    name: String,
    /// None if the codelet has no such field, which the bench will say.
    role: Option<Role>,
    /// Its element type, if that is the same in every suitable variant.
    dtype: Option<DType>,
}

impl Field {
    fn find(definition: &Definition, variants: &[usize], name: String) -> Self {
        let roles: Vec<_> = variants.iter().filter_map(|&it| role_in(definition, it, &name)).collect();
        let dtype_of = |role: &Role| role.port().map(|port| port.dtype);
        let dtype = roles
            .first()
            .and_then(dtype_of)
            .filter(|&first| roles.iter().all(|it| dtype_of(it) == Some(first)));
        Self { name, role: roles.first().copied(), dtype }
    }

    fn give<'py>(
        &self,
        bench: Bench,
        value: &Bound<'py, PyAny>,
        is_room: bool,
        converter: &Converter<'py>,
    ) -> Outcome<Bench> {
        self.check_room(is_room)?;
        let name = &*self.name;
        let is_sequence = value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>();
        Ok(match self.role {
            Some(Role::Tensor(port)) if port.form == Form::List => {
                let no_list = |_| Error::new(Code::TypeMismatch, "it takes a list of arrays");
                let vectors = value.try_iter().map_err(no_list)?.map(|vector| self.array(&vector?));
                bench.connect_list(name, vectors.collect::<Outcome<Vec<_>>>()?)
            }
            Some(Role::Table(_)) if is_sequence => {
                let numbers =
                    value.try_iter()?.map(|it| Ok(converter.import(&it?, &Type::Number)?.element()?));
                bench.set(name, numbers.collect::<Outcome<Vec<Scalar>>>()?)
            }
            Some(Role::Tensor(_) | Role::Table(_)) => bench.connect(name, self.array(value)?),
            Some(Role::State(_)) => match converter.import(value, &Type::Number)? {
                Value::Text(choice) => bench.set(name, choice),
                other => bench.set(name, number(&other)?),
            },
            None => bench.set(name, 0),
        })
    }

    /// Zeros would pass for data in a field that the vertex reads.
    fn check_room(&self, is_room: bool) -> Result<()> {
        match self.role {
            Some(role) if is_room && role.port().is_none_or(|port| port.access != Access::Output) => {
                bail!(TypeMismatch, "it is {role}, so it takes data, not an `Output`")
            }
            _ => Ok(()),
        }
    }

    /// Python's numbers, and NumPy's 64-bit ones, take the field's type. Any other array keeps its own.
    fn array(&self, value: &Bound<PyAny>) -> Outcome<Array> {
        let array = arrays::import(value)?;
        Ok(array.to(self.dtype.filter(|_| array.is_wide()).unwrap_or(array.dtype()))?)
    }
}

fn number(value: &Value) -> Result<Scalar> {
    match value.number()? {
        Some(number) => Ok(number),
        None => bail!(TypeMismatch, "it takes a number, not a `{}`", value.type_name()),
    }
}
