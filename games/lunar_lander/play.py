"""Plays Gymnasium's LunarLander-v3. Each line of input has a seed, and is answered with that game's record."""

import os
import sys

from policy_manager import Request, serve

# NumPy would start a thread for each core, in every worker.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
try:
    import gymnasium
except ImportError:
    sys.exit('Error: this example needs Gymnasium; install it with: pip install "gymnasium[box2d]"')

CRASH_REWARD = -100


def play(request: Request) -> dict[str, object]:
    # Imported only now that nothing it prints can pass for an answer.
    import brain

    environment = gymnasium.make("LunarLander-v3", disable_env_checker=True)
    observation, _ = environment.reset(seed=request.seed)
    score, steps = 0.0, 0
    while True:
        observation, reward, has_ended, is_out_of_time, _ = environment.step(brain.act(observation.tolist()))
        score += float(reward)
        steps += 1
        if has_ended or is_out_of_time:
            break
    ending = "Ran out of time" if not has_ended else "Crashed" if reward == CRASH_REWARD else "Came to rest"
    x, y, drift, climb, angle = observation.tolist()[:5]
    state = f"at x {x:.2f}, y {y:.2f}, with drift {drift:.2f}, climb {climb:.2f} and angle {angle:.2f}"
    return {"score": score, "summary": f"{ending} after {steps} steps, {state}."}


if __name__ == "__main__":
    serve(play)
