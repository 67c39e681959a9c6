def test_copy_writes_only_what_its_user_may_see(built_in_server, user, ann):
    path = built_in_server.files_dir / "staff.jsonl"
    assert user("bob").outcome(f"COPY staff TO '{path}'") == "PERMISSION_DENIED" and not path.exists()
    assert ann(f"COPY staff TO '{path}'") == [[2]]
    assert "111-00" not in path.read_text()
    assert ann(f"SELECT id, ssn FROM '{path}' ORDER BY 1") == ann("SELECT id, ssn FROM staff ORDER BY 1")
