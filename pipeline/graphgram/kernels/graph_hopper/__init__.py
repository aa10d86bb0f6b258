"""The GraphHopper kernel (Feragen, Kasenburg, Petersen, de Bruijne and Borgwardt 2013)."""
