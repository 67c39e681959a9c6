import hmac

import pytest

from compat.analysis.type_names import resolve_type
from compat.syntax.parser import parse_type
from engine.policy.masks import mask_text
from engine.policy.source import MaskKind
from engine.settings import SetupError
from engine.stored_keys import stored_key

NAMED = [
    ("NULL", "ARRAY[1]", None),
    ("NULL", "DECIMAL '1.50'", None),
    ("REDACT", "'Zoë 日本-٣7@😀.b'", "xxx xx-xx@x.x"),
    ("REDACT", "DOUBLE '2.5'", 0.0),
    ("REDACT", "X'01'", ""),
    ("REDACT", "CAST(NULL AS bigint)", None),
    ("FIRST_FOUR", "'Zoë Ünal'", "Zoë xxxx"),
    ("FIRST_FOUR", "2147483647", 2147000000),
    ("FIRST_FOUR", "'1234'", "xxxx"),
    ("LAST_FOUR", "'4111 1111 é😀34'", "xxxx xxxx é😀34"),
    ("LAST_FOUR", "BIGINT '-9223372036854775808'", -5808),
    ("LAST_FOUR", "DECIMAL '12345.67'", "5.67"),
    ("YEAR", "DATE '1969-07-20'", "1969-01-01"),
    ("YEAR", "TIMESTAMP '2024-12-31 23:59:59.999999'", "2024-01-01 00:00:00.000000"),
    ("YEAR", "TIMESTAMP '2024-12-31 23:59:59.999999 UTC'", "2024-01-01 00:00:00.000000 UTC"),
    ("(42)", "BIGINT '1'", 42),
    ("(upper(c16) || current_user)", "'a'", "Aann"),
]


def masked(user, cases):
    """The user's row, whose types are checked to be the table's."""
    root, ann = user("root"), user("ann").but(time_zone="Asia/Tokyo")
    values = ", ".join(f"{value} c{number}" for number, (_, value, *_) in enumerate(cases))
    policies = (
        f"CREATE POLICY p{number} ON t MASK c{number} WITH {mask} TO ann" for number, (mask, *_) in enumerate(cases)
    )
    root(f"CREATE TABLE t AS SELECT {values}", "GRANT SELECT ON t TO ann", *policies)
    real, seen = (one.client.query("TABLE t", **one.options) for one in (root, ann))
    assert seen.types == real.types
    return seen.rows[0]


def test_masks_keep_the_type(user):
    assert masked(user, NAMED) == [expected for _, _, expected in NAMED]


@pytest.mark.services
def test_the_hash_is_keyed_and_its_key_shows_nowhere(built_in_server, user):
    values = ["'7'", "7", "BIGINT '7'", "CAST(7 AS decimal(5, 2))", "X'07'", "7e0", "CAST(NULL AS varchar)"]
    values.append("UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'")
    text, integer, long, decimal, binary, double, null, uuid = masked(user, [("HASH", value) for value in values])
    key = stored_key(built_in_server.data_dir / "hash-mask.key")
    assert text == hmac.digest(key.encode(), b"7", "sha256").hex()
    assert (long, integer, null) == (int(text[:15], 16), int(text[:15], 16) % 2**31, None)
    assert 0 <= float(decimal) < 1000 and double > 1000 and len(binary) == 44 and not uuid.startswith("12151fd2")
    ann = user("ann")
    assert ann(f"SELECT count(*) FROM t a JOIN t b USING (c0) WHERE c0 = '{text}'") == [[1]]
    assert ann.outcome("SELECT keyed_hash('7')") == "FUNCTION_NOT_FOUND"
    assert key not in str(ann("EXPLAIN TABLE t")) + built_in_server.log


def test_a_mask_that_would_change_the_type_is_refused(admin):
    for mask in ["('text')", "(0.5)", "YEAR"]:
        assert admin.outcome(f"CREATE POLICY p ON staff MASK salary WITH {mask}") == "INVALID_COLUMN_MASK", mask


@pytest.mark.parametrize("type_", ["boolean", "time(6)", "array(varchar)", "row(a date)"])
def test_only_null_fits_every_type(type_):
    assert [kind for kind in MaskKind if mask_text(kind, resolve_type(parse_type(type_)))] == [MaskKind.NULL]


def test_the_key_is_made_once_for_its_owner_alone(tmp_path):
    assert stored_key(tmp_path / "a" / "key") == stored_key(tmp_path / "a" / "key") != stored_key(tmp_path / "b")
    [file] = (tmp_path / "a").iterdir()
    assert file.stat().st_mode & 0o077 == 0
    file.write_text("\n")
    with pytest.raises(SetupError, match="is empty"):
        stored_key(tmp_path / "a" / "key")
