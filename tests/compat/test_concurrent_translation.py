import sys
import threading

from compat import types as t
from tests.compat.planning import TUNING, Tables

NESTED = """
    SELECT (SELECT max(b.k) FROM items b WHERE b.k > a.k AND b.k IN (SELECT k FROM items)) FROM items a
    WHERE EXISTS (SELECT 1 FROM items c WHERE c.k = a.k AND NOT EXISTS (SELECT 1 FROM items d WHERE d.k = c.k + a.k))"""


def test_threads_that_translate_subqueries_do_not_wait_for_each_other():
    tables, translated = Tables().add("items", 10, k=(t.BIGINT, None)), []

    def translate():
        translated.extend([tables.lower(NESTED).planned(TUNING).sql for _ in range(10)])

    threads = [threading.Thread(target=translate, daemon=True) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(30)
    finally:
        sys.setswitchinterval(interval)
    assert len(translated) == 40
