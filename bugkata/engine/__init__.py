"""The engine answers one question: does this suite fail on this variant of this project?

Read `validity` and `baseline` first, then `judge` and `evidence`. `shortcut` is only for slow
suites. `coverage` and `misses` describe a suite, and decide no verdict.

These words are used throughout:

subject  The code under test.
variant  The subject with some edits: a known bug, a mutant or another correct solution.
decoy    A variant that is correct. A test that fails on it goes by something else than behaviour.
swap     Putting a variant's changed function in place, after the suite has been collected.
key      A test's name here. Unlike its id, it holds no parameter that the subject may compute.
step     A call, or a turn of a `while` loop, in a kata's code. Steps show an endless loop.
effect   Something that a test was seen to do besides calling the subject, such as read a clock.
"""
