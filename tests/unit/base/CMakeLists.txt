lockstep_tests(elementary files random team text)
