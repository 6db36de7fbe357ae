"""What atheris found, cut down."""


def test_net_dump_with_a_damaged_column_name(check):
    result = check('"leaf1", Mellanox, 0x10, LID 24\n  # : IB#x : Sta\n  1 : 1 : ACT\n')
    assert result.sources[0].unread_lines == 1
