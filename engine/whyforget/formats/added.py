"""Readers that other packages add."""

from collections.abc import Mapping
from dataclasses import fields

from whyforget.formats.native import with_metadata_signals
from whyforget.formats.objects import rows_from_records
from whyforget.formats.reader import Reader, Reading, RowReader, Traits
from whyforget.formats.text.file import File
from whyforget.model.errors import InputError
from whyforget.model.reading import ReadOptions


def as_row_reader(reader: Reader) -> RowReader:
    """Its records are checked exactly as the same records in a JSON file would be."""

    def broken(file: File, error: Exception) -> InputError:
        problem = f"the plug-in reader {reader.name!r} failed on it ({error!r:.200})"
        return InputError(file.name, problem, "Mend or uninstall the plug-in, or name another `format`")

    def detect(file: File) -> bool:
        try:
            return bool(reader.detect(file))
        except InputError:  # it asked for text or JSON, and the file is neither
            return False
        except Exception as error:
            raise broken(file, error) from error

    def read(file: File, options: ReadOptions) -> Reading:
        try:
            records = [dict(each) if isinstance(each, Mapping) else each for each in reader.read(file)]
        except InputError:
            raise
        except Exception as error:
            raise broken(file, error) from error
        rows = rows_from_records(file.name, records, lambda at: f"{reader.name} record {at + 1}", options)
        return Reading(with_metadata_signals(rows))

    traits = {trait.name: getattr(reader, trait.name) for trait in fields(Traits)}
    return RowReader(reader.name, detect, read, **traits)
