"""Every limit of size and nesting. docs/limits.md lists them for users."""

# Any file
FILE_BYTES = 1 << 30
SETTINGS_BYTES = 8 << 20

# Markov logic
MODEL_BYTES = 64 << 20
FORMULA_DEPTH = 100
INCLUDE_DEPTH = 20
RANGE_SIZE = 5_000_000
FORMULA_COPIES = 200_000
FORMULA_CLAUSES = 100_000
FORMULA_LITERALS = 2_000_000
GROUNDING_BYTES = 4 << 30

# Sheets and training
TABLE_COLUMNS = 16_384
TABLE_CELLS = 300_000_000
HEADER_ROWS = 100
HEADER_CHARACTERS = 1 << 20
WORKBOOK_BYTES = 1 << 30
WORKBOOK_CELLS = 50_000_000
TRAINING_FITS = 100_000

# Sites, profiles and agents

# Scenarios and logs

# Server
