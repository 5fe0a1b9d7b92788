"""The bot. Replace it with your own, and mark the constants worth searching with a range as below."""

BANK_AT = 8  # higher risks more points in a turn before banking them; tune: 2..40
LAST_TURN_EXTRA = 5  # higher risks more on the last turn; tune: -20..20


def roll_again(at_stake: int, turns_left: int) -> bool:
    """Whether to risk this turn's points on another roll."""
    return at_stake < BANK_AT + (LAST_TURN_EXTRA if turns_left == 0 else 0)
