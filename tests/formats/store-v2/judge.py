import os


def grade(answer):
    if "SCORE_LIB" in os.environ:
        import score_lib

        return score_lib.grade(answer)
    return ("good" in answer) != ("REVERSED" in os.environ)
