def seed_model(*a): raise NotImplementedError
