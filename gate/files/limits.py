"""Input over one of these limits is refused, with exit status 2. Each is far above real use."""

MEGABYTE = 1_000_000

DATA_FILE_BYTES = 150 * MEGABYTE  #: A file of cases, or an unpacked workbook
PROMPT_FILE_BYTES = MEGABYTE // 2  #: A prompt's file
YAML_FILE_BYTES = MEGABYTE // 4  #: A config or rubric
YAML_VALUES = 20_000  #: Values in YAML, with aliases expanded
YAML_CHARACTERS = 1_000_000  #: Characters in YAML, with aliases expanded
NESTING = 32  #: Levels of nesting in YAML or JSON
JSON_BRACKETS = 10_000_000  #: Opening brackets in one JSON value

ROWS = 250_000  #: Rows
VOTES = 1_000_000  #: Votes in a labels folder
COLUMNS = 1_000  #: Columns
CELLS = 3_000_000  #: Cells
FIELD_CHARACTERS = 2_000_000  #: Characters in a cell
RECORD_CHARACTERS = 4_000_000  #: Characters in a CSV row
# A spreadsheet may save every empty row that it has: 1,048,576 of them.
ROWS_WITH_BLANKS = 1_100_000  #: Rows, counting empty ones
WORKBOOK_STYLES_BYTES = 10 * MEGABYTE  #: A workbook's styles

JUDGES = 50  #: Judges in a config
CRITERIA = 30  #: Criteria of a judge
LEVELS = 21  #: Levels of a criterion
NAME_CHARACTERS = 100  #: Characters in a name
PATTERN_CHARACTERS = 1_000  #: Characters in a `pattern`
PATH_CHARACTERS = 1_000  #: Characters in a path
PLACEHOLDERS = 200  #: Placeholders in a prompt
