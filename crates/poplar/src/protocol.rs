//! What a Poplar program's library asks of the simulator, and what it hears back.
//!
//! Both are MessagePack. The library writes each variant's fields in order, without their names.

use std::collections::BTreeMap;

use ipusim::{DType, Scalar, ops::Distribution};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::Value;

/// A tensor or an object, by the number of the slot that the program chose for it.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Handle {
    pub slot: usize,
}

/// A call in the program's source, with its debug name.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub name: String,
}

pub type Options = Vec<(String, String)>;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Request {
    // These need no graph.
    Describe {
        architecture: String,
    },
    ParseOptions {
        json: String,
    },
    Start {
        machine: Machine,
    },
    OpenExecutable {
        saved: ByteBuf,
    },
    Close,

    // These build the graph. They speak of one replica, and each replica does as they say.
    /// Divides the chips among replicas, before anything is built.
    Replicate {
        replicas: usize,
    },
    Variable {
        new: Handle,
        place: Place,
        dtype: DType,
        shape: Vec<usize>,
    },
    /// `data` has every element, or one that they all repeat.
    Constant {
        new: Handle,
        place: Place,
        dtype: DType,
        shape: Vec<usize>,
        data: ByteBuf,
    },
    ReplicaIndex {
        new: Handle,
        place: Place,
    },
    /// The byte that says what the bits of `quarters` stand for.
    Metadata {
        new: Handle,
        quarters: Handle,
    },
    Quarters {
        new: Handle,
        bits: Handle,
        metadata: Handle,
    },
    Clone {
        new: Handle,
        place: Place,
        dtype: DType,
        original: Handle,
    },
    View {
        new: Handle,
        base: Handle,
        view: View,
    },
    Concat {
        new: Handle,
        parts: Vec<Handle>,
        dim: usize,
    },
    Initialise {
        tensor: Handle,
        data: ByteBuf,
    },
    MapTensor {
        tensor: Handle,
        tile: usize,
    },
    /// With no `content`, it is read from `path`, which is relative to `folder`.
    Codelets {
        folder: ByteBuf,
        path: String,
        content: Option<ByteBuf>,
        flags: String,
    },
    /// All the codelets of a saved graph, as `popc` writes them.
    Object {
        object: ByteBuf,
    },
    Class {
        name: String,
    },
    ComputeSet {
        name: String,
    },
    Vertex {
        set: usize,
        class: usize,
        file: String,
        line: u32,
    },
    MapVertex {
        vertex: usize,
        tile: usize,
    },
    Field {
        vertex: usize,
        field: usize,
        index: Option<usize>,
        content: Content,
    },
    /// Builds an op on a range of tiles, as a step that no program has yet.
    Op {
        place: Place,
        tiles: (usize, usize),
        task: Task,
    },
    /// As `Op`, for a collective within each of the `groups` of replicas. Each replica is in one.
    CrossReplicaOp {
        place: Place,
        tiles: (usize, usize),
        collective: Collective,
        tensor: Handle,
        groups: Vec<Vec<usize>>,
    },
    /// Gives a slot to one of the things that the last op made.
    Keep {
        new: Handle,
        made: usize,
    },
    JoinComputeSet {
        set: usize,
        op: usize,
    },
    /// The place's name is the handle.
    HostAccess {
        place: Place,
        tensor: Handle,
        goes_to_device: bool,
    },
    Fifo {
        handle: String,
        bytes: usize,
        goes_to_device: bool,
        /// Whether all replicas get the same items.
        #[serde(default)]
        is_broadcast: bool,
    },
    /// The place's name is the handle.
    RemoteBuffer {
        place: Place,
        dtype: DType,
        rows: usize,
        row_len: usize,
    },

    // These read it.
    Examine {
        tensor: Handle,
        question: Question,
    },
    FieldSize {
        vertex: usize,
        field: usize,
        index: Option<usize>,
    },
    /// `entries` has a row, a column and a float for each, in 32 bits. The answer is the pattern, and then the
    /// values as floats.
    PackSparse {
        weights: Handle,
        entries: ByteBuf,
    },
    /// The reverse.
    UnpackSparse {
        weights: Handle,
        pattern: ByteBuf,
        values: ByteBuf,
    },
    SaveGraph {
        programs: Programs,
        as_json: bool,
    },
    Compile {
        place: Place,
        programs: Programs,
        options: Options,
    },

    // These work on what was compiled.
    SaveExecutable {
        executable: usize,
    },
    DropExecutable {
        executable: usize,
    },
    Engine {
        executable: usize,
        options: Options,
    },
    Load {
        engine: usize,
    },
    Run {
        engine: usize,
        entry: Entry,
        is_profiled: bool,
    },
    WriteRemote {
        engine: usize,
        row: RemoteRow,
        dtype: DType,
        data: ByteBuf,
    },
    ReadRemote {
        engine: usize,
        row: RemoteRow,
    },
    ResetProfile {
        engine: usize,
    },
    ProfileSummary {
        engine: usize,
        options: Options,
    },
    Profile {
        engine: usize,
    },
    DropEngine {
        engine: usize,
    },

    // These answer a run. `data` is the item that it asked for, if it asked for one.
    Resume {
        data: ByteBuf,
    },
    Stop,
}

/// A target file, and what the program's `Target` says in its place.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Machine {
    pub file: String,
    pub is_hardware: bool,
    pub ipus: usize,
    pub tiles_per_ipu: usize,
    pub workers: usize,
    pub tile_bytes: usize,
    pub clock_ghz: f64,
    pub exchange_bytes_per_cycle: usize,
    pub sync_cycles: u64,
    pub sync_skew_cycles: u64,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum View {
    Index { index: usize },
    Step { first: usize, count: usize, step: isize, dim: usize },
    Reshape { shape: Vec<usize> },
    Transpose { permutation: Vec<usize> },
    Broadcast { times: usize, dim: usize },
    Reinterpret { dtype: DType },
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Question {
    Mapping,
    Runs,
    HasRepeats,
    HasConstant,
    Overlaps { other: Handle },
    Names,
    ConstantValue,
}

/// What a vertex's field, or one entry of it, is given.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Content {
    Tensor {
        tensor: Handle,
    },
    Tensors {
        tensors: Vec<Handle>,
    },
    /// One element, which becomes a constant on the vertex's tile.
    Constant {
        data: ByteBuf,
    },
    Number {
        number: Number,
    },
    Numbers {
        numbers: Vec<Number>,
    },
    Size {
        size: usize,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Number {
    Bool(bool),
    Int(i64),
    Float(f64),
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Bool(truth) => truth.into(),
            Number::Int(whole) => whole.into(),
            Number::Float(real) => real.into(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Task {
    /// An entry of the table of calls. A method or an attribute has the class that it belongs to.
    Call {
        class: Option<String>,
        name: String,
        positional: Vec<Argument>,
        named: Vec<(String, Argument)>,
    },
    Map {
        expression: Expression,
        operands: Vec<Handle>,
        in_place: bool,
    },
    Copy {
        source: Handle,
        destination: Handle,
    },
    /// A collective within one replica. Each member is a range of tiles, and has one of the tensors.
    Collective {
        collective: Collective,
        members: Vec<(usize, usize)>,
        tensors: Vec<Handle>,
    },
    CastToQuarters {
        source: Handle,
        metadata: Handle,
    },
    /// The bits are those of `FloatControls`.
    ChangeFloatControls {
        clear: u32,
        set: u32,
    },
    RestoreFloatControls {
        saved: Handle,
    },
    ReadGenerators,
    WriteGenerators {
        saved: Handle,
    },
    Draw {
        out: Handle,
        distribution: Distribution,
    },
    Drop {
        out: Handle,
        input: Handle,
        kept: f64,
        scale: f64,
    },
}

/// A reduction has its name in the table of calls.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Collective {
    AllReduce { reduction: String },
    ReduceScatter { reduction: String },
    AllGather,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub enum Argument {
    None,
    Number(Number),
    Text(String),
    List(Vec<Argument>),
    Handle(Handle),
    /// The shape of a sparse matrix, and its entries as in [`Request::PackSparse`].
    Matrix {
        matrix: ([usize; 2], ByteBuf),
    },
}

/// An element-wise expression. A function has its name in the table of calls.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Expression {
    /// From 0.
    Operand {
        index: usize,
    },
    Number {
        number: Number,
    },
    Apply {
        function: String,
        arguments: Vec<Expression>,
    },
    Cast {
        value: Box<Expression>,
        dtype: DType,
    },
    Reinterpret {
        value: Box<Expression>,
        dtype: DType,
    },
}

/// Programs, as lists of numbers of steps. A step comes after those in its bodies.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Programs {
    pub steps: Vec<Step>,
    pub sequences: Vec<Vec<usize>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Step {
    pub place: Place,
    pub action: Action,
    pub bodies: Vec<Vec<usize>>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Action {
    Execute {
        set: usize,
    },
    Op {
        op: usize,
    },
    Copy {
        source: Handle,
        destination: Handle,
    },
    /// The moves happen at once.
    CrossReplicaCopy {
        moves: Vec<Move>,
    },
    /// With no `rows`, it is the first.
    RemoteCopy {
        handle: String,
        rows: Option<Handle>,
        tensor: Handle,
        goes_to_device: bool,
    },
    StreamIn {
        handle: String,
        tensor: Handle,
    },
    StreamOut {
        handle: String,
        tensor: Handle,
    },
    Print {
        tensor: Handle,
        format: PrintFormat,
    },
    Undefine {
        tensor: Handle,
    },
    Abort {
        message: String,
    },
    Sync,
    ExternalSync,
    Block,
    Repeat {
        times: u64,
    },
    /// Its bodies are what comes before each test, and what comes after.
    While {
        predicate: Handle,
        goes_on_if: bool,
    },
    If {
        predicate: Handle,
    },
    /// It has a body for each value, and then the default.
    Switch {
        control: Handle,
        values: Vec<i64>,
    },
}

/// A tensor of replica `from` goes to one of replica `to`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Move {
    pub from: usize,
    pub source: Handle,
    pub to: usize,
    pub destination: Handle,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RemoteRow {
    pub handle: String,
    pub replica: usize,
    pub index: usize,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct PrintFormat {
    pub title: String,
    /// 0 is no limit, here and for the width.
    pub summarise_above: usize,
    pub edge_items: usize,
    pub line_width: usize,
    pub digits: usize,
    pub notation: Notation,
    pub separator: String,
    pub open: String,
    pub close: String,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub enum Notation {
    Auto,
    Fixed,
    Scientific,
    Plain,
}

/// What an engine can run.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub enum Entry {
    Program { index: usize },
    Write { handle: String },
    Read { handle: String },
}

#[derive(Debug, Serialize)]
pub enum Reply<'a> {
    Done(Answer),
    Failed { exception: &'static str, message: String, profile: String },
    // A run waits for `Resume` or `Stop` after each of these.
    Fetch { stream: &'a str, replica: usize },
    Deliver { stream: &'a str, replica: usize, data: &'a serde_bytes::Bytes },
    Print(&'a str),
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Answer {
    None,
    Number(Number),
    Text(String),
    Bytes(ByteBuf),
    List(Vec<Answer>),
    /// A quicker form for many indices.
    Lists(Vec<Vec<usize>>),
    Map(BTreeMap<String, Answer>),
}

/// Answers are written with `json!`. Its numbers would go out as text, since Starlark has them keep all their digits.
impl From<Value> for Answer {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::None,
            Value::Bool(truth) => Self::Number(Number::Bool(truth)),
            Value::Number(number) => {
                let number = number.as_i64().map(Number::Int).or(number.as_f64().map(Number::Float));
                number.map_or(Self::None, Self::Number)
            }
            Value::String(text) => Self::Text(text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => {
                Self::Map(members.into_iter().map(|(key, it)| (key, it.into())).collect())
            }
        }
    }
}
