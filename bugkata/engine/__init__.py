"""The one pipeline: does this suite fail on this variant of this project?"""
