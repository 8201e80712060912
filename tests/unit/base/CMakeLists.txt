lockstep_tests(elementary files quota random team text)
