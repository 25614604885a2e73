//! The table's calls, tensors and objects as Starlark values, and Starlark's values as the table's.

use std::{cell::RefCell, cmp::Ordering, fmt, path::PathBuf, sync::Arc};

use allocative::Allocative;
use ipusim::{__internal::limits, Code, Error, Location, Result, Scalar, Tensor};
use ipusim_calls::{
    Call, Foreign, ForeignKind, Form, FrontEnd, Literal, Object, Type, Value as Neutral, rows,
};
use starlark::{
    environment::Methods,
    eval::{Arguments, Evaluator},
    methods_static, starlark_simple_value,
    typing::Ty,
    values::{
        Heap, NoSerialize, ProvidesStaticType, StarlarkValue, UnpackValue, Value, ValueLike,
        dict::{AllocDict, DictRef},
        float::StarlarkFloat,
        list::{AllocList, ListRef},
        range::Range,
        starlark_value,
        tuple::{AllocTuple, TupleRef},
        typing::StarlarkCallable,
    },
};

use crate::{
    diagnose::{self, raise},
    session::{self, Place},
};

/// Starlark's side of one call.
pub(crate) struct Caller<'call, 'v, 'a, 'e> {
    heap: Heap<'v>,
    /// Hooks such as that for `-t` are given no evaluator.
    eval: Option<RefCell<&'call mut Evaluator<'v, 'a, 'e>>>,
    /// The values that the call knows only by their handles.
    foreign: RefCell<Vec<Value<'v>>>,
}

impl<'call, 'v, 'a, 'e> Caller<'call, 'v, 'a, 'e> {
    pub fn new(eval: &'call mut Evaluator<'v, 'a, 'e>) -> Self {
        Self { heap: eval.heap(), eval: Some(RefCell::new(eval)), foreign: RefCell::default() }
    }

    fn in_hook(heap: Heap<'v>) -> Self {
        Self { heap, eval: None, foreign: RefCell::default() }
    }

    pub fn invoke(
        &self,
        call: &Call,
        positional: Vec<Neutral>,
        named: Vec<(String, Neutral)>,
    ) -> starlark::Result<Value<'v>> {
        let result = session::with_builder(|builder| call.invoke(builder, self, positional, named));
        Ok(self.export(result.map_err(raise)?))
    }

    /// Converts `value` as far as `ty` has a use for. Lists may share their items or hold themselves, so opening
    /// them all might never end.
    fn import(&self, value: Value<'v>, ty: &Type) -> Result<Neutral> {
        if let Some(plain) = plain(value) {
            return Ok(plain);
        }
        if matches!(ty, Type::Any) {
            return Ok(self.foreign(value));
        }
        if let Some(own) = own(value) {
            return Ok(own);
        }
        if ty.alternatives().contains(&Type::Values)
            && let Some(literal) = self.literal(value)
        {
            return Ok(Neutral::Literal(Arc::new(literal?)));
        }
        if let Some(entries) = DictRef::from_value(value).filter(|_| *ty == Type::Dict) {
            let entries = entries.iter().map(|(name, item)| (name.to_str(), self.import_one(item)));
            return Ok(Neutral::Dict(entries.collect()));
        }
        match (items(value), ty.item()) {
            (Some(items), Some(ty)) => {
                items.iter().map(|&item| self.import(item, ty)).collect::<Result<_>>().map(Neutral::List)
            }
            _ => Ok(self.foreign(value)),
        }
    }

    /// Converts `value`, but opens no list.
    pub fn import_one(&self, value: Value<'v>) -> Neutral {
        plain(value).or_else(|| own(value)).unwrap_or_else(|| self.foreign(value))
    }

    fn literal(&self, value: Value<'v>) -> Option<Result<Literal>> {
        if value.downcast_ref::<Range>().is_some() {
            let length = value.length().ok()? as usize;
            let steps = value.iterate(self.heap).ok()?.filter_map(Value::unpack_i32);
            return Some(Literal::new(&[length], steps.map(Scalar::from)));
        }
        let element = |&item: &Value<'v>| self.import_one(item).element();
        items(value).map(|_| Literal::from_nested(&value, |&list| items(list), element))
    }

    fn foreign(&self, value: Value<'v>) -> Neutral {
        let kind = if <StarlarkCallable>::unpack_value_opt(value).is_some() {
            ForeignKind::Function
        } else if items(value).is_some() {
            ForeignKind::List
        } else if i64::unpack_value(value).is_err() {
            ForeignKind::LargeInteger
        } else {
            ForeignKind::Other
        };
        let mut values = self.foreign.borrow_mut();
        values.push(value);
        Neutral::Foreign(Foreign { handle: values.len() - 1, kind, type_name: value.get_type().into() })
    }

    fn export(&self, value: Neutral) -> Value<'v> {
        let heap = self.heap;
        let each = |items: Vec<Neutral>| items.into_iter().map(|item| self.export(item));
        match value {
            Neutral::None => Value::new_none(),
            Neutral::Number(Scalar::Bool(truth)) => Value::new_bool(truth),
            Neutral::Number(Scalar::Int(whole)) => heap.alloc(whole),
            Neutral::Number(real) => heap.alloc(real.to_f64()),
            Neutral::Text(text) => heap.alloc(text),
            Neutral::List(items) => heap.alloc(AllocList(each(items))),
            Neutral::Tuple(items) => heap.alloc(AllocTuple(each(items))),
            Neutral::Dict(entries) => {
                heap.alloc(AllocDict(entries.into_iter().map(|(name, value)| (name, self.export(value)))))
            }
            Neutral::Tensor(tensor) => heap.alloc(TensorValue(tensor)),
            Neutral::Object(object) => export_object(object, heap),
            Neutral::Foreign(foreign) => self.foreign.borrow()[foreign.handle],
            Neutral::Literal(_) => unreachable!("only an argument is a literal"),
        }
    }

    fn place(&self) -> Place {
        self.eval.as_ref().map_or_else(Place::of_statement, |eval| Place::of_call(&eval.borrow()))
    }
}

impl FrontEnd for Caller<'_, '_, '_, '_> {
    fn location(&self) -> Location {
        self.place().location()
    }

    fn folder(&self) -> PathBuf {
        self.place().folder()
    }

    fn call(&self, function: &Foreign, arguments: &[Tensor], result: &Type) -> Result<Neutral> {
        let function = self.foreign.borrow()[function.handle];
        let arguments: Vec<_> = arguments.iter().map(|it| self.heap.alloc(TensorValue(it.clone()))).collect();
        let mut eval = self.eval.as_ref().expect("no hook takes a function").borrow_mut();
        self.import(eval.eval_function(function, &arguments, &[]).map_err(diagnose::from_starlark)?, result)
    }
}

/// `None`, a string, or a number that fits in 64 bits.
fn plain(value: Value) -> Option<Neutral> {
    if let Some(small) = value.unpack_i32() {
        return Some(small.into());
    }
    match value.get_type() {
        "int" => i64::unpack_value(value).ok()?.map(Neutral::from),
        "float" => value.downcast_ref::<StarlarkFloat>().map(|real| real.0.into()),
        "bool" => value.unpack_bool().map(Neutral::from),
        "string" => value.unpack_str().map(Neutral::from),
        _ => value.is_none().then_some(Neutral::None),
    }
}

/// A tensor or an object that a call returned.
fn own(value: Value) -> Option<Neutral> {
    TensorValue::from_value(value).map(TensorValue::neutral).or_else(|| import_object(value))
}

/// The items of a list or a tuple.
fn items<'v>(value: Value<'v>) -> Option<&'v [Value<'v>]> {
    ListRef::from_value(value)
        .map(ListRef::content)
        .or_else(|| TupleRef::from_value(value).map(TupleRef::content))
}

/// A function of the table, or a method with the value that it belongs to.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct Function {
    call: &'static Call,
    owner: Option<Neutral>,
}

starlark_simple_value!(Function);

impl Function {
    pub fn new(call: &'static Call) -> Self {
        Self { call, owner: None }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.call.name)
    }
}

#[starlark_value(type = "function")]
impl<'v> StarlarkValue<'v> for Function {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let caller = Caller::new(eval);
        let mut positional = Vec::with_capacity(self.call.parameters.len());
        positional.extend(self.owner.clone());
        for value in arguments.positions(caller.heap)? {
            positional.push(caller.import(value, self.call.type_at(positional.len())).map_err(raise)?);
        }
        let keywords = arguments.names_map()?;
        let mut named = Vec::with_capacity(keywords.len());
        for (name, value) in keywords {
            let name = name.as_str();
            named.push((name.to_owned(), caller.import(value, self.call.type_of(name)).map_err(raise)?));
        }
        caller.invoke(self.call, positional, named)
    }
}

/// The attribute or the method `name` of a tensor or an object.
fn member<'v>(owner: Neutral, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
    let call = ipusim_calls::member(owner.type_name(), name)?;
    match call.form {
        Form::Attribute => {
            let value = Caller::in_hook(heap).invoke(call, vec![owner], Vec::new());
            value.map_err(|error| diagnose::note_failed_attribute(call.name, error)).ok()
        }
        _ => Some(heap.alloc(Function { call, owner: Some(owner) })),
    }
}

fn member_names(class: &str) -> Vec<String> {
    let listed = callable_attributes(class).map_or(&[][..], |(_, names)| names);
    let names = ipusim_calls::members(class).map(|call| call.name);
    names.filter(|name| !listed.contains(name)).map(str::to_owned).collect()
}

fn attribute<'v>(owner: Value<'v>, name: &str, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
    let owner = Caller::in_hook(heap).import_one(owner);
    Ok(member(owner, name, heap).expect("the table keeps the released attributes"))
}

/// The first release read `t.size()` as `t.size`. Starlark does so only for the attributes in a `Methods`, which
/// takes a plain function for each, so these are named again. A new attribute needs no place here.
macro_rules! callable_attributes {
    ($($class:literal => $methods:ident [$($name:literal),*],)*) => {
        $(methods_static!($methods = |methods| {
            $(methods.set_attribute_fn($name, false, None, Ty::any(), |_, it, heap| attribute(it, $name, heap));)*
        });)*

        fn callable_attributes(class: &str) -> Option<(&'static Methods, &'static [&'static str])> {
            match class {
                $($class => Some(($methods.methods(), &[$($name),*])),)*
                _ => None,
            }
        }
    };
}

callable_attributes! {
    "tensor" => TENSOR ["shape", "dtype", "rank", "size"],
    "sparse_tensor" => SPARSE ["shape", "dtype", "batch", "values"],
}

/// Starlark takes a type's name from its Rust type, so each class needs one.
macro_rules! objects {
    ($(#[doc = $help:literal] $class:ident($inner:ty) = $name:tt,)*) => {
        $(
            #[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
            #[allocative(skip)]
            struct $class(Arc<Object>);

            starlark_simple_value!($class);

            impl fmt::Display for $class {
                fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                    self.0.fmt(f)
                }
            }

            #[starlark_value(type = $name)]
            impl<'v> StarlarkValue<'v> for $class {
                fn get_methods() -> Option<&'static Methods> {
                    callable_attributes($name).map(|(methods, _)| methods)
                }

                fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
                    member(Neutral::Object(Arc::clone(&self.0)), name, heap)
                }

                fn dir_attr(&self) -> Vec<String> {
                    member_names($name)
                }
            }
        )*

        fn import_object(value: Value) -> Option<Neutral> {
            let object = None$(.or_else(|| $class::from_value(value).map(|it| Arc::clone(&it.0))))*;
            object.map(Neutral::Object)
        }

        fn export_object(object: Arc<Object>, heap: Heap<'_>) -> Value<'_> {
            match *object {
                $(Object::$class(_) => heap.alloc($class(object)),)*
            }
        }
    };
}

ipusim_calls::classes!(objects);

/// A tensor in a program.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
#[allocative(skip)]
pub(crate) struct TensorValue(Tensor);

starlark_simple_value!(TensorValue);

impl TensorValue {
    fn neutral(&self) -> Neutral {
        Neutral::Tensor(self.0.clone())
    }
}

impl fmt::Display for TensorValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.neutral().fmt(f)
    }
}

fn allocate(view: Result<Tensor>, heap: Heap<'_>) -> starlark::Result<Value<'_>> {
    Ok(heap.alloc(TensorValue(view.map_err(raise)?)))
}

// `parse` turns `a + b` and the like into calls, so only `+=` and the like reach the arithmetic hooks.
#[starlark_value(type = "tensor")]
impl<'v> StarlarkValue<'v> for TensorValue {
    fn get_methods() -> Option<&'static Methods> {
        Some(TENSOR.methods())
    }

    fn get_attr(&self, name: &str, heap: Heap<'v>) -> Option<Value<'v>> {
        member(self.neutral(), name, heap)
    }

    fn dir_attr(&self) -> Vec<String> {
        member_names(Self::TYPE)
    }

    fn at(&self, index: Value<'v>, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        allocate(rows::index(&self.0, &Caller::in_hook(heap).import_one(index)), heap)
    }

    fn slice(
        &self,
        start: Option<Value<'v>>,
        stop: Option<Value<'v>>,
        step: Option<Value<'v>>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        let caller = Caller::in_hook(heap);
        let bounds = [start, stop, step].map(|bound| bound.map_or(Neutral::None, |it| caller.import_one(it)));
        allocate(rows::slice(&self.0, &bounds), heap)
    }

    fn length(&self) -> starlark::Result<i32> {
        rows::count(&self.0).map_err(raise)?.try_into().map_err(starlark::Error::new_value)
    }

    fn iterate_collect(&self, heap: Heap<'v>) -> starlark::Result<Vec<Value<'v>>> {
        let rows = self.length()? as usize;
        if rows > limits::VIEW_PARTS {
            let message =
                format!("{rows} rows are too many to loop over; the limit is {}", limits::VIEW_PARTS);
            return Err(raise(Error::new(Code::Limit, message)));
        }
        (0..rows).map(|row| allocate(self.0.index(row), heap)).collect()
    }

    fn to_bool(&self) -> bool {
        session::note_tested_tensor();
        false
    }

    fn compare(&self, _: Value<'v>) -> starlark::Result<Ordering> {
        Err(diagnose::compared())
    }

    fn minus(&self, heap: Heap<'v>) -> starlark::Result<Value<'v>> {
        let neg = ipusim_calls::function("neg").expect("the table has it");
        Caller::in_hook(heap).invoke(neg, vec![self.neutral()], Vec::new())
    }

    fn add(&self, _: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Err(diagnose::assigned("+")))
    }

    fn radd(&self, left: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        items(left).is_none().then(|| Err(diagnose::assigned("+")))
    }

    fn sub(&self, _: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Err(diagnose::assigned("-"))
    }

    fn mul(&self, _: Value<'v>, _: Heap<'v>) -> Option<starlark::Result<Value<'v>>> {
        Some(Err(diagnose::assigned("*")))
    }

    fn div(&self, _: Value<'v>, _: Heap<'v>) -> starlark::Result<Value<'v>> {
        Err(diagnose::assigned("/"))
    }

    fn set_at(&self, _: Value<'v>, _: Value<'v>) -> starlark::Result<()> {
        let error = Error::new(Code::Program, "a part of a tensor cannot be assigned to");
        Err(raise(error.help("write `copy(source, t[i])`")))
    }
}
