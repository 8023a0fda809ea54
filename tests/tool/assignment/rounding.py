def half_up(number, divisor):
    return (2 * number + divisor) // (2 * divisor)
