// The data that `src/page.rs` embeds: the profile file, and the parts of its report that the page uses.

type Phase = "compute" | "exchange" | "sync";
type Cycles = Record<Phase | "host" | "total" | "link", number>;

/** An index into `Profile.series`. */
type SeriesId = number;

interface Step {
  name: string;
  origin: number;
  kind: "compute_set" | "copy" | "stream_in" | "stream_out" | "branch";
  runs: number;
  cycles: Cycles;
  barrier: number;
  exchange: SeriesId;
  received: SeriesId;
  compute: SeriesId;
  link: { bytes: number; cycles: number };
  vertices: { codelet: string; count: number }[];
}

interface Superstep {
  step: number;
  start: number;
  cycles: number;
  compute: SeriesId;
}

interface Block {
  name: string;
  origin: number;
  kind: string;
  live: [number, number];
  bytes: SeriesId;
  address: SeriesId;
}

interface Profile {
  target: { name: string; ipus: number; tiles: number; clock_ghz: number; tile_bytes: number };
  ran: boolean;
  steps: Step[];
  timeline: Superstep[];
  memory: { peak: SeriesId; extent: SeriesId; fixed: { name: string; bytes: SeriesId }[]; blocks: Block[] };
  sources: { file: string; text: string }[];
  origins: { op: string; scope: string }[];
  series: { values: number[]; counts: number[] }[];
}

interface Line {
  place: string;
  file: string;
  line: number;
  ops: string[];
  cycles: Cycles;
}

interface UnevenStep {
  name: string;
  place: string;
  waiting: number;
  busy_tiles: number;
  slowest_tile: number;
  slowest_busy: number;
  mean_busy: number;
}

interface RunReport {
  program: string;
  cycles: Cycles;
  supersteps: number;
  vertices_run: number;
  exchange_bytes: number;
  link_bytes: number;
  timeline_supersteps: number;
  timeline_capped: boolean;
  lines: Line[];
  ops: { name: string; cycles: Cycles }[];
  codelets: { name: string; basis: "derived" | "given"; vertices_run: number; vertex_cycles: number }[];
  imbalance: { waiting: number; slowest_tile: number; steps: UnevenStep[] };
  copies: {
    place: string;
    op: string;
    variable: string;
    field: string;
    cause: string;
    bytes: number;
    cycles: number;
  }[];
  memory: { max_tile_bytes: number; tiles_over: number; fullest: { tile: number; extent_bytes: number } };
  plans: { place: string; op: string; text: string }[];
}

interface PageData {
  profile: Profile;
  report: RunReport;
  /** The label of each origin. */
  places: string[];
}

/** What the reader has picked. Every panel follows it. */
interface Picked {
  tile: number;
  /** The label of a source line or a node. */
  place: string | null;
  /** The step whose live memory is listed; null for the tile's peak. */
  step: number | null;
}

/** The cycles and the tiles that the timeline shows. Ends are exclusive. */
interface Viewport {
  start: number;
  end: number;
  firstTile: number;
  endTile: number;
}
