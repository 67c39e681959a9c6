"""A change of policy shows in the very next query, though its result is in the cache."""


def test_each_change_of_policy_shows_at_once(admin, ann):
    def seen():
        sql = "SELECT count(*), max(ssn) FROM staff"
        first, second = (ann.client.run(sql, **ann.options) for _ in range(2))
        assert first.rows == second.rows and second.is_cache_hit == (second.error is None)
        return first.error["errorName"] if first.error else first.rows

    assert seen()[0][0] == 2 and "333-00" not in seen()[0][1]
    admin("DROP POLICY private ON staff")
    assert seen() == [[2, "333-00-1111"]]
    admin("DROP POLICY europe ON staff", "CREATE POLICY europe ON staff FILTER (region = 'asia') TO ann")
    assert seen() == [[1, "444-00-4444"]]
    admin("REVOKE SELECT ON staff FROM ann")
    assert seen() == "PERMISSION_DENIED"
