//! Matches what a vertex was given against its codelet's fields. Graphs and the bench share it.

use ipusim_core::{Code, DType, Error, Result, bail, ensure, text};

use super::{Definition, Form, Port, Role, Setting, StateType, TENSOR_TABLE};
use smallvec::SmallVec;

/// The kind of data that stands behind tensor fields: views in a graph, arrays on the bench.
pub trait Operands {
    /// The element type.
    fn dtype(&self) -> DType;

    /// The most elements that one vertex gets.
    fn elements(&self) -> usize;
}

/// What one field was given.
#[derive(Clone, Debug)]
pub enum Argument<T> {
    /// A tensor.
    One(T),
    /// A list of tensors.
    List(Vec<T>),
    /// State.
    Setting(Setting),
}

/// What a vertex was given, by field name and in any order.
#[derive(Clone, Debug)]
pub struct Arguments<T> {
    definition: Definition,
    given: Vec<Option<Argument<T>>>,
    /// Builders do not fail, so the first mistake waits here.
    mistake: Option<Error>,
}

/// Arguments that suit a variant.
#[derive(Clone, Debug)]
pub struct Resolved<T> {
    /// The codelet.
    pub definition: Definition,
    /// The number of the variant that the tensors' types select.
    pub variant: usize,
    /// The operands in a frame's order, each with its field's number and port.
    pub operands: Vec<(usize, Port, T)>,
    /// The words in a frame's order.
    pub words: Vec<u32>,
    /// Where each field's words start.
    pub first_words: SmallVec<[u32; 8]>,
}

impl<T: Operands> Arguments<T> {
    /// Nothing yet, for a vertex of `definition`.
    pub fn new(definition: Definition) -> Self {
        let given = definition.variants()[0].fields().iter().map(|_| None).collect();
        Self { definition, given, mistake: None }
    }

    /// Gives `argument` to the field called `name`, in place of anything that it had.
    pub fn give(&mut self, name: &str, argument: Argument<T>) {
        let names = self.definition.variants()[0].fields().iter().map(|field| field.name.as_str());
        match names.clone().position(|known| known == name) {
            Some(number) => self.given[number] = Some(argument),
            None => {
                let message = format!("`{}` has no field `{name}`", self.definition.name());
                self.mistake
                    .get_or_insert(Error::new(Code::UnknownName, message).help(text::suggest(name, names)));
            }
        }
    }

    /// Each field's name, with the one tensor that it has been given, if it has.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, Option<&T>)> {
        let fields = self.definition.variants()[0].fields().iter().zip(&self.given);
        fields.map(|(field, given)| match given {
            Some(Argument::One(tensor)) => (field.name.as_str(), Some(tensor)),
            _ => (field.name.as_str(), None),
        })
    }

    /// Picks the variant, and checks every field against it.
    pub fn resolve(mut self) -> Result<Resolved<T>> {
        self.mistake.take().map_or(Ok(()), Err)?;
        let variant = self.select_variant()?;
        let Self { definition, given, .. } = self;
        let mut operands = Vec::with_capacity(given.len());
        let mut words = Vec::new();
        let mut first_words = SmallVec::new();
        for (number, (field, argument)) in
            definition.variants()[variant].fields().iter().zip(given).enumerate()
        {
            let subject = || format!("field `{}` of `{}`", field.name, definition.name());
            first_words.push(words.len() as u32);
            match (field.role, argument) {
                (Role::State(state), Some(Argument::Setting(setting))) => {
                    words.extend(state.encode(&setting).map_err(|error| error.context(subject()))?);
                }
                (Role::Table(port), Some(Argument::Setting(Setting::Numbers(numbers)))) => {
                    words.push(numbers.len() as u32);
                    for number in numbers {
                        words.push(number.to_bits(port.dtype).map_err(|error| error.context(subject()))?);
                    }
                }
                // An empty list does not say what it is a list of.
                (Role::Table(_), Some(Argument::List(tensors))) if tensors.is_empty() => words.push(0),
                (Role::Table(port), Some(Argument::One(tensor))) => {
                    words.push(TENSOR_TABLE);
                    operands.push((number, port, tensor));
                }
                (Role::Tensor(port), Some(Argument::One(tensor))) if port.form != Form::List => {
                    let fits = port.form != Form::Scalar;
                    let count = tensor.elements();
                    ensure!(
                        fits || count == 1,
                        ShapeMismatch,
                        "{} takes one element, not {count}",
                        subject()
                    );
                    operands.push((number, port, tensor));
                }
                (Role::Tensor(port), Some(Argument::List(tensors))) if port.form == Form::List => {
                    words.push(tensors.len() as u32);
                    operands.extend(tensors.into_iter().map(|tensor| (number, port, tensor)));
                }
                (role, None) => {
                    return Err(Error::new(Code::Unconnected, format!("{} is not connected", subject()))
                        .help(format!("give it {}: its type is {role}", wanted(role))));
                }
                (role, Some(_)) => {
                    bail!(TypeMismatch, "{} is {role}, so it takes {}", subject(), wanted(role))
                }
            }
        }
        Ok(Resolved { definition, variant, operands, words, first_words })
    }

    /// The element type of each tensor given, with its field's number.
    fn dtypes(&self) -> impl Iterator<Item = (usize, DType)> {
        self.given.iter().enumerate().flat_map(|(number, argument)| {
            let tensors = match argument {
                Some(Argument::One(tensor)) => std::slice::from_ref(tensor),
                Some(Argument::List(tensors)) => tensors,
                _ => &[],
            };
            tensors.iter().map(move |tensor| (number, tensor.dtype()))
        })
    }

    fn select_variant(&self) -> Result<usize> {
        let variants = self.definition.variants();
        let misfits = |variant: usize| {
            self.dtypes().filter_map(move |(number, given)| match variants[variant].fields()[number].role {
                Role::Tensor(port) | Role::Table(port) if port.dtype != given => {
                    Some((number, given, port.dtype))
                }
                _ => None,
            })
        };
        if let Some(variant) = (0..variants.len()).find(|&variant| misfits(variant).next().is_none()) {
            return Ok(variant);
        }
        let nearest = (0..variants.len()).min_by_key(|&variant| misfits(variant).count()).unwrap_or(0);
        let (number, given, wanted) = misfits(nearest).next().expect("no variant fits");
        let field = &variants[nearest].fields()[number].name;
        let codelet = self.definition.variant_name(nearest);
        let error = Error::new(
            Code::TypeMismatch,
            format!("field `{field}` of `{codelet}` takes {wanted}, not {given}"),
        );
        Err(error.help(if given.is_float8() {
            "`cast` the tensor to a wider float, or only move its bits, as `uint8`"
        } else if variants.len() > 1 {
            "no variant of the codelet suits all these tensors; convert one with `cast`"
        } else {
            "convert the tensor with `cast`"
        }))
    }
}

fn wanted(role: Role) -> &'static str {
    match role {
        Role::Tensor(Port { form: Form::List, .. }) => "a list of tensors",
        Role::Tensor(_) => "a tensor",
        Role::Table(_) => "a list of numbers, or a tensor",
        Role::State(StateType::Number(_) | StateType::Wide { .. }) => "a number",
        Role::State(StateType::Choice(_)) => "a name",
    }
}
